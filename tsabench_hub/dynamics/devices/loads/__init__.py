"""Loads that are not a constant impedance."""
