"""`uxpr evaluate`: how well a method does on bags that it has not seen."""
