"""``python -m sklearnex_uxl``: run a program as ``python`` does, with scikit-learn accelerated."""

from sklearnex_uxl._plugin.command_line import main

if __name__ == "__main__":
    main()
