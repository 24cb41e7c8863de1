"""Speed and memory against peers, as whole processes: `python -m benchmarks`."""
