"""The user's protected files in `.plan/`, with their versions and proposals."""
