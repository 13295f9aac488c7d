"""The host's side of running agents: sign-in, notices and lifecycle requests."""
