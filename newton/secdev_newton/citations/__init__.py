"""Claim cards: quotations that are checked against the stored source."""
