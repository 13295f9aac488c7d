"""The daemon's side of the record: the store of closed entries and dead ends."""
