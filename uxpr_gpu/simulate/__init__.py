"""Simulated bags: objects, packing and a scanner model."""
