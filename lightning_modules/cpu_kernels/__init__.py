"""Faster equivalents of PyTorch's operations on a CPU."""
