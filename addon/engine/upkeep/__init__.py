"""Keep the helper data in line with the stacks. This writes originals, on the main thread only."""
