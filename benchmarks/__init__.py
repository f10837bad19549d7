"""Speed and quality targets, each measured beside its peer. Run `python -m benchmarks`."""
