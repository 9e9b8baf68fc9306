"""Sliders, dials, joysticks and resizers, made in one step."""
