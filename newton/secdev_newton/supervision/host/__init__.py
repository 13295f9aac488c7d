"""The host's side of supervision."""
