"""What the engine speaks of: rules, measures and the things that depend on each other."""
