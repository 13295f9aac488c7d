"""The research workbench: scaffold, contracts, records and audit."""
