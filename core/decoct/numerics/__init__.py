"""The arithmetic that every part shares, written once for the CPU and the GPU."""
