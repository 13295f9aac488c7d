"""Optimizer runs: the agent improves one function, under a score that it cannot change."""

# Names in the project
OPTIMIZER = "optimizer"
EVALUATOR = "evaluator"
DESCRIPTION = "run.yaml"  # in EVALUATOR
RUNS = "runs"
NOTES = "notes"  # in a run's directory
LOG_FILE = "ledger.jsonl"  # in a run's directory
