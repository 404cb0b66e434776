"""The numerical core of the power flow."""
