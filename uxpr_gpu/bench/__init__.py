"""`uxpr bench`: how fast this machine screens, and what holds it back."""
