"""Read a skeleton as a rigger would: where its limbs are, and how they bend."""
