"""The ways in: the patch functions, auto-loading's switch, the command line, IPython, pytest, workers."""
