"""The monitor: one process per agent, which tracks its state, prompts it and restarts it."""
