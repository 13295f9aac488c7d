"""The host's library: project, configuration, mount policy, and clients of the daemon and init."""
