"""Converters and their controls."""
