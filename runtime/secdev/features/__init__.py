"""One package per feature, with its extension, daemon service and state."""
