"""The experiments of both papers, and ours, each with a figure and a verdict."""
