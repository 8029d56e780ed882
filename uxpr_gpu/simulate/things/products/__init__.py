"""A wider catalogue, after what real products hold. It is for training the shipped model."""
