"""What a call's input is, and the adapters that bring host, device and Dask data to one pipeline."""
