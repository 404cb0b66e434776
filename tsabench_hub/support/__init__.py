"""Plumbing that every layer shares: errors, files, progress, compilation and plots."""
