"""The mechanical parts of a wind turbine, and their controls."""
