"""What scripts and operators call."""
