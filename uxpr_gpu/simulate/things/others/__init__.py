"""Things that are not electric. Many have the size, shape or metal of some device."""
