"""How results were made."""
