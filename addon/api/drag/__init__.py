"""Move and turn owners under their constraints."""
