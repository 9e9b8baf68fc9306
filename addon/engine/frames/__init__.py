"""Solve objects and bones at other frames than the present one, in a private scene."""
