"""Baselines, a file each. `tsabench train` loads them by path."""
