"""Run a plan: read poses and settings, solve, and write corrections."""
