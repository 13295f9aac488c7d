"""Runs in an isolated container."""
