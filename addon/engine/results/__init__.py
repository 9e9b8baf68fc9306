"""Owners as they were last solved, for the API and the overlays."""
