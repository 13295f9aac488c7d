"""Commits between the sandbox and the host."""
