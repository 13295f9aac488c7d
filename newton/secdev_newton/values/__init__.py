"""Numbers in the paper: values bound to the outputs of runs, and literals that are not."""
