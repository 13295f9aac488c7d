"""The sandbox's first process: it confirms the walls, then starts commands for the host."""
