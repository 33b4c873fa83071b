"""Backends: a folder each, whose modules are named after those of ``operations``."""
