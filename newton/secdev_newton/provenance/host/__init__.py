"""Provenance on the host, where manifests, locks and the home are untrusted input."""
