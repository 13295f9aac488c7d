"""The sandbox's side of the git sync. The daemon runs it, and does not trust its output."""
