"""Angle preprocessing, VMD, ringdown analysis and the MMD test."""
