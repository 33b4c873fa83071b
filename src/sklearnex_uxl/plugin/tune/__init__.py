"""``--tune``: times stock, the backends and the GPUs on this machine, and saves the table."""
