"""This folder goes on the collector's PYTHONPATH."""
