"""Benchmarks. The README lists the commands."""
