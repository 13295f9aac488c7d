"""The per-sandbox host process: lifecycle and request dispatch."""
