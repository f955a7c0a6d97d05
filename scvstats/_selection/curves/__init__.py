"""The scan's further kinds of term: bends and products."""
