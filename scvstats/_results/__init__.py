"""What every result shares."""
