"""Compile rules into tables and phases."""
