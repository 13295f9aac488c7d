"""Papers: their identifiers, metadata, BibTeX entries and stored sources."""
