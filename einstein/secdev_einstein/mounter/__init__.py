"""The container that mounts the remote home."""
