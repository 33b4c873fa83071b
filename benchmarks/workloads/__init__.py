"""A module for each family. They import scikit-learn alone, since the peer runs them too."""
