"""Files, CSV tables, progress bars, and what the machine offers."""
