"""The sandbox's side of supervision."""
