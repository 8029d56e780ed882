"""Electric devices, by what they are for."""
