"""Access to remote hosts: a Slurm cluster, a GPU host and a Mathematica host."""
