"""What Tether stores in a .blend file, and how to find it."""
