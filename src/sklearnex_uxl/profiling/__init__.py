"""Where a whole program's time goes."""
