"""The files in which a project keeps its research record."""
