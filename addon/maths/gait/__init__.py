"""Walk a clip over a ground. Up is the world's Z, frames are whole, and places on the level are complex numbers."""
