"""The ``verify`` setting: stock repeats each accelerated call, and the results are compared."""
