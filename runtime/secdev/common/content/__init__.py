"""Content by SHA-256: digests, the deduplicating store, and writing stored files back."""
