"""The steps of the method, on arrays."""
