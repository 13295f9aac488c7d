"""The remote home: this project's remote directory, mounted at ~/remote/LABEL."""
