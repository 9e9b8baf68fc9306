"""What depends on what, and the order to solve it in."""
