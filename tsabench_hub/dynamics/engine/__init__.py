"""Tracing, code generation, the sparse LU factorisation and the time loop."""
