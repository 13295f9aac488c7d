"""Utilities for every trust zone."""
