"""A small real cluster in a container, for the tests and for trying einstein."""
