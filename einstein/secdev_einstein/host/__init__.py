"""Code that runs on the user's machine, and holds the SSH key."""
