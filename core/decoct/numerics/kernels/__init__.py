"""Kernels, tiled kernel sums and the maximum mean discrepancy."""
