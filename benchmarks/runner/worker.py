"""The program that a `Worker` runs. Its argument is the descriptor of its connection."""

from __future__ import annotations

import gc
import os
import sys
import traceback
import warnings
from multiprocessing.connection import Connection


def serve(descriptor: int) -> None:
    warnings.simplefilter("ignore")
    os.set_inheritable(descriptor, False)
    connection = Connection(descriptor)
    connection.recv().install()
    while True:
        try:
            function, arguments = connection.recv()
        except EOFError:
            gc.freeze()  # spares the exit its collections
            return
        try:
            connection.send((function(*arguments), None))
        except Exception:
            connection.send((None, traceback.format_exc().rstrip()))


if __name__ == "__main__":
    serve(int(sys.argv[1]))
