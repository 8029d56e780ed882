"""The learned repacks: from judged segments to whole devices, each with a probability."""
