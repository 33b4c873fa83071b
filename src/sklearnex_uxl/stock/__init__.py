"""All that depends on scikit-learn's private names, or on its version: one module for each family.

A name that a release has dropped fails the import of its module, which leaves that family stock. Any other
change is found by `fingerprints`.
"""
