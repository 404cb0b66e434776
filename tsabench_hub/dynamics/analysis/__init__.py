"""The questions that users ask of a grid: runs, CCTs, modes and screening."""
