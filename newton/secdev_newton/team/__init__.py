"""Research teams: tasks, reviews, gates and sign-offs that a program checks."""
