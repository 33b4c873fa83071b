"""A module for each command. It has `add_options(parser)`, and `run(job)`, which yields what fell short."""
