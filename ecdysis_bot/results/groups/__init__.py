"""Failures grouped by what they have in common, with no model."""
