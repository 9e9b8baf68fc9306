"""Turn shown motion into plain keys."""
