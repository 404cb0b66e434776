"""Stored results, their checks, ranks and rounds."""
