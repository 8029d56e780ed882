"""Decide which of a run's scans are to be screened."""
