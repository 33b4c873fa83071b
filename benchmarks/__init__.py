"""Benchmarks. ``python -m benchmarks --help`` lists the suites."""
