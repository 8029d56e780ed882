"""Find the scans among files, folders and lists."""
