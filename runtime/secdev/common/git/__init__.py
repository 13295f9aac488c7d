"""The git wrapper, for the host and the sandbox."""
