"""Runs on the host, to which the project is untrusted input."""
