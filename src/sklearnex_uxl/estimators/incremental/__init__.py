"""scikit-learn-intelex's estimators that scikit-learn lacks. Each merges the sums of its batches."""
