"""The modal drag."""
