"""Stage 1, unpack: from Hounsfield units to levels, through the sieve, to segments."""
