"""Reading values from the outputs of runs, which happens only in the sandbox."""
