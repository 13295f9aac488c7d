"""The commands inside an einstein sandbox."""
