"""From labelled bags to a model, and how well it does."""
