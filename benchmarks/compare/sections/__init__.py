"""The sections of the benchmark. Each takes the Bench, and prints its tables."""
