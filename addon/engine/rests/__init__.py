"""Store the rest of each piece, and keep it right through edits of the rig."""
