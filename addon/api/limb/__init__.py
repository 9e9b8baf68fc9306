"""Rig limbs."""
