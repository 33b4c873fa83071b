"""Which names are accelerated, the hooks that intercept them, and the check of stock's code."""
