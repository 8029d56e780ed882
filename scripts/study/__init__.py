"""The parts of scripts/accuracy.py. Each takes a `Study`, and returns tables in Markdown."""
