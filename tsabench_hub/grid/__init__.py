"""Network data, PSS/E readers, the power flow and the built-in grids."""
