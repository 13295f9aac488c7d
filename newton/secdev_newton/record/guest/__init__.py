"""Git inside the sandbox, for record files that the daemon restores."""
