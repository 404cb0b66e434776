"""The random draws of a dataset: operating points, faults and states."""
