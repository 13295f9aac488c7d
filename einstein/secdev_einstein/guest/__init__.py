"""Untrusted code that runs in the sandbox."""
