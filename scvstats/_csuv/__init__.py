"""Combined selection, with its uncertainty plot."""
