"""The sandbox's side of teams."""
