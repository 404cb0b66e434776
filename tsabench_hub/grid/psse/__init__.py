"""Readers for PSS/E's raw and dyr files."""
