"""A small 3D network that looks at each suspect segment in the segment's own frame."""
