"""`repack.method: linked`: a network scores segments again, and learned links group them."""
