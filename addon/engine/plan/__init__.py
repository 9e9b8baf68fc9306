"""Read stacks into a plan."""
