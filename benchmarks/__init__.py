"""The product and its peers, measured in one run: `python -m benchmarks`."""
