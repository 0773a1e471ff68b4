"""A long run of one real kernel: `python -m benchmarks.soak [minutes]`."""
