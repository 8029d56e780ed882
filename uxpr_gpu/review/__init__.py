"""Pictures of bags, and the triage page that shows them."""
