"""Definitions that the host and the sandbox share."""
