"""Kernels that are compiled once for each instruction set; see csbp.kernels.load."""
