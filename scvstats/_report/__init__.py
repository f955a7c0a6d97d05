"""Frames to summaries and plots."""
