"""The user's administration of a site: its key, its host keys and its checks."""
