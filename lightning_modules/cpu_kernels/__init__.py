"""Faster equivalents of PyTorch's operations on a CPU.

The folder is optional: without it and its line in `pretrained.SPEED_UPS`, gazetune is correct and slower.
"""
