"""The posterior over models: its sampler, and what is averaged over its draws."""
