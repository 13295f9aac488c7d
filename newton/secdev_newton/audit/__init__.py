"""Checks of the research record. Each is a function from an `AuditContext` to findings."""
