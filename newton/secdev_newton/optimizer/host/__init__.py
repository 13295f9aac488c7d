"""The host's side of optimizer runs."""
