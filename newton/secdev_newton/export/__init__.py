"""`secdev export`: a bundle from which others reproduce the results, and an arXiv archive."""
