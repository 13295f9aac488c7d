"""The commands of every image."""
