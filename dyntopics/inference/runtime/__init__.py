"""Kernel execution: compilation, padding, devices, threads and hosts."""
