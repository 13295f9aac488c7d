"""Running a command and recording its code, inputs and results in the log."""
