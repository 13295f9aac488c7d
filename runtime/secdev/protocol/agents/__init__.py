"""The files through which the host and the sandbox describe agents."""
