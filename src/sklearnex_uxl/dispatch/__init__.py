"""Intercepting scikit-learn's calls, choosing a backend for each, and recording the choice."""
