"""Arrays in, frozen records out: the steps that several methods share."""
