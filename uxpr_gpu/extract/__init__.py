"""Stage 2, extract: measure each segment, and turn the measurements into features."""
