"""Pictures of bags, the page that shows them, and its server."""
