"""The project's status: as text for an agent, and as a web page for the user."""
