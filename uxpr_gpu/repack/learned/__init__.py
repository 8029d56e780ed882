"""`repack.method: learned`: rank single segments, and groups of them that lie close."""
