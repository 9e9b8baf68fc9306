"""Tether: limits, snaps, stretchy limbs and constrained dragging for Blender."""
