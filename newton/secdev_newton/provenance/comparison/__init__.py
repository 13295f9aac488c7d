"""Compares a run's recorded outputs with those of its replay.

It parses untrusted files, so it runs only in a container, on the image's scientific Python.
`main.py` has the interface.
"""
