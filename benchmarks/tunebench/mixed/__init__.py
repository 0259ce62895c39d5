"""Compares mixed-precision solvers by speed at equal error."""
