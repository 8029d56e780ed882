"""Reviewers' marks, and the files that keep them."""
