"""The ways in: the patch functions, the command line, and joblib workers."""
