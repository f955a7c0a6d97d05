"""The ground that every method stands on: standardising, neighbours, blocks and parallel work."""
