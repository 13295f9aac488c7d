"""Snapshots of everything that the sandbox can write, kept on the host (P10)."""
