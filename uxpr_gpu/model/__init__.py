"""A trained model: what it holds, its file, and the migration of earlier formats."""
