"""Stage 4, repack: from segments with probabilities to devices. `methods` lists the ways."""
