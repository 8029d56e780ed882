"""The classifiers, behind one interface, and the vote that combines them."""
