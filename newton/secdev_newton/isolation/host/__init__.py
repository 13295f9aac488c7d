"""The host's side of isolated execution."""
