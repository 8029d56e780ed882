"""The learned repack: from judged segments to whole devices, each with a probability."""
