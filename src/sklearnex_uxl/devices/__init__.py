"""Other array libraries and their devices: CuPy, PyTorch, dpnp and SYCL queues."""
