"""The `secdev` command: one module per subcommand."""
