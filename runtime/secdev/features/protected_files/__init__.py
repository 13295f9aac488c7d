"""Project files that the host's tools execute."""
