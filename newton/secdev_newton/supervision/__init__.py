"""Reports and questions from the agent to the user."""
