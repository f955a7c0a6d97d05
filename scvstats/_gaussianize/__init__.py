"""Normal scores."""
