"""Code in an isolated container. It must load on the agent's Python too."""
