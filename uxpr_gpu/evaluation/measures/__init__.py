"""Measures of detection, with their intervals."""
