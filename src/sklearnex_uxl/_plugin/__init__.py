"""The ways in: the patch functions, auto-loading, the command line, notebooks, pytest and workers."""
