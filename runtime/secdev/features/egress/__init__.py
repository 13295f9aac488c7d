"""The filtering proxy, which is a sandbox's only network access."""
