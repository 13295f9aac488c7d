"""The research-* commands: arguments in, text out."""
