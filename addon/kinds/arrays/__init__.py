"""The adapter for other add-ons' kinds, which are written on numpy arrays."""
