"""The guest side of optimizer runs."""
