"""The kinds that limit where an owner is."""
