"""Starting a project's sandbox, and running a command in it."""
