"""Write findings in the formats of other programs."""
