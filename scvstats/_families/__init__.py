"""The distributions of a response. Each is an object that owns all that is particular to it."""
