version: 1
hypothesis: Rejecting everything catches every flawed case, and still tells nothing apart.
arms:
  harsh:
    command: >-
      echo '{"verdict": "reject", "flaw": "leakage", "file": "case.md", "line": 4}'
    predictions: {flawed_rejected: [0.9, 1], specificity: [0.5, 1]}
  rules:
    command: python3 -S "$FROZEN/by_rules.py"
    predictions: {sensitivity: [0.8, 1], specificity: [0.8, 1]}
