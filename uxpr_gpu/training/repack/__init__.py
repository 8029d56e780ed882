"""Fit each repack method."""
