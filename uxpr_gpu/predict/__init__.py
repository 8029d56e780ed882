"""Stage 3, predict: classifiers that give each segment a probability, and their vote."""
