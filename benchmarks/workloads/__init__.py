"""A module for each family. They import scikit-learn alone, since the rival runs them too."""
