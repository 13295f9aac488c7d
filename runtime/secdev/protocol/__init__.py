"""Paths, messages and files that cross trust zones."""
