"""Checks of a machine: `uxpr doctor` and `scripts/gpu_check`."""
