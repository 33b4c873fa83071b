"""``python -m sklearnex_uxl``: run a program as ``python`` does, with scikit-learn accelerated."""

import sys

if __name__ == "__main__":
    # `-m` puts the working folder first, where a user's logging.py or json.py would break our imports.
    working_folder = [] if sys.flags.safe_path else [sys.path.pop(0)]
    from sklearnex_uxl.plugin.command_line import main

    sys.path[:0] = working_folder
    main()
