"""The host's side of teams."""
