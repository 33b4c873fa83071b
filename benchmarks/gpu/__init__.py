"""The work that the GPU suites time."""
