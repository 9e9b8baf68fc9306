"""Read stacks into rules, as a depsgraph has evaluated them."""
