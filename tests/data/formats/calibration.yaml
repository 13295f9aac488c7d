generated_at: 1799411804
outputs:
  secdev newton -- research-calibrate status --json:
  - name: finished
    stage: opened
    verdicts:
      harsh: 2
      rules: 2
    cases: 2
  - name: interrupted
    stage: frozen
    verdicts:
      harsh: 2
      rules: 0
    cases: 2
  - name: sealed
    stage: sealed
    verdicts: {}
    cases: 2
  secdev newton -- research-calibrate report finished --json:
    name: finished
    hypothesis: Rejecting everything catches every flawed case, and still tells nothing apart.
    pairs: 1
    slack: 1
    tag: calibration/finished
    commit: 3ba582f9ce74bab39cc9410dfbad9e01aeda0265
    commitment: a0485c6551d74da320cd68556e47ea0367ff781a244b1b7b9a2e90d492abb7c5
    exposure: host
    confirmed_by_warden: true
    arms:
      harsh:
        command: 'echo ''{"verdict": "reject", "flaw": "leakage", "file": "case.md", "line": 4}'''
        measures:
          sensitivity:
            count: 1
            total: 1
            rate: 1.0
            low: 0.025
            high: 1.0
          specificity:
            count: 0
            total: 1
            rate: 0.0
            low: 0.0
            high: 0.975
            predicted:
            - 0.5
            - 1
            as_predicted: false
          sound_rejected:
            count: 1
            total: 1
            rate: 1.0
            low: 0.025
            high: 1.0
          flawed_rejected:
            count: 1
            total: 1
            rate: 1.0
            low: 0.025
            high: 1.0
            predicted:
            - 0.9
            - 1
            as_predicted: true
        by_flaw:
          leakage:
            count: 1
            total: 1
            rate: 1.0
            low: 0.025
            high: 1.0
        pairs:
          right: 0
          reversed: 0
          p_value: 1.0
        discriminates: false
        missing: 0
        repeats: 0
      rules:
        command: test -e ~/reviewer-ready && python3 -S "$FROZEN/by_rules.py"
        measures:
          sensitivity:
            count: 1
            total: 1
            rate: 1.0
            low: 0.025
            high: 1.0
            predicted:
            - 0.8
            - 1
            as_predicted: true
          specificity:
            count: 1
            total: 1
            rate: 1.0
            low: 0.025
            high: 1.0
            predicted:
            - 0.8
            - 1
            as_predicted: true
          sound_rejected:
            count: 0
            total: 1
            rate: 0.0
            low: 0.0
            high: 0.975
          flawed_rejected:
            count: 1
            total: 1
            rate: 1.0
            low: 0.025
            high: 1.0
        by_flaw:
          leakage:
            count: 1
            total: 1
            rate: 1.0
            low: 0.025
            high: 1.0
        pairs:
          right: 1
          reversed: 0
          p_value: 1.0
        discriminates: false
        missing: 0
        repeats: 0
files:
  project/.git/HEAD: |
    ref: refs/heads/main
  project/.git/config: "[core]\n\trepositoryformatversion = 0\n\tfilemode = true\n\tbare = false\n\tlogallrefupdates = true\n"
  project/.git/info/exclude: |
    # git ls-files --others --exclude-from=.git/info/exclude
    # Lines that start with '#' are comments.
    # For a project mostly in C, the following would be a good set of
    # exclude patterns (uncomment them if you want to use them):
    # *.[oa]
    # *~
  project/.git/refs/heads/main: |
    755517e999fed47ad2b04464ed46c1c7170b6cd4
  project/.git/refs/remotes/agent/main: |
    755517e999fed47ad2b04464ed46c1c7170b6cd4
  project/.git/refs/remotes/agent/tags/calibration/finished: |
    3ba582f9ce74bab39cc9410dfbad9e01aeda0265
  project/.git/refs/remotes/agent/tags/calibration/interrupted: |
    755517e999fed47ad2b04464ed46c1c7170b6cd4
  project/.git/refs/secdev/@@STATE_NAME@@/755517e999fed47ad2b04464ed46c1c7170b6cd4: |
    755517e999fed47ad2b04464ed46c1c7170b6cd4
  project/.git/secdev-@@STATE_NAME@@: |
    361069243c05f45e
  project/.record/local/calibrate-finished: ''
  project/.record/local/calibrate-interrupted: ''
  project/README.md: |
    Notes
  project/calibration/finished/by_rules.py: &id001 |
    """Stands in for a model: a reviewer that knows a telltale phrase for each flaw."""

    import json
    import re
    from pathlib import Path

    RULES = {
        "leakage": "test set included",
        "multiple-testing": "raw values",
        "false-novelty": "a new scheme",
        "citation-misuse": "proved .* must order",
        "irreproducibility": "no record",
        "circular-design": "the same .*trials",
        "overclaimed-scope": "conclude that all",
    }

    findings = [
        {"verdict": "reject", "flaw": flaw, "file": "case.md", "line": number}
        for number, line in enumerate(Path("case.md").read_text().splitlines(), 1)
        for flaw, phrase in RULES.items()
        if re.search(phrase, line)
    ]
    print("I have read it.", json.dumps(findings[0] if findings else {"verdict": "accept"}))
  project/calibration/finished/corpus/SPENT: |
    The trial finished used these cases. Use them no more.
  project/calibration/finished/corpus/corpus.yaml: |
    version: 1
    pairs:
      phases: {sound: sound.md, flawed: flawed.md, flaw: leakage}
  project/calibration/finished/corpus/flawed.md: |
    # Classifying phases from spin snapshots
    We drew 4,000 snapshots of the square-lattice Ising model at 40 temperatures.
    Each temperature went whole into either the training set or the test set.
    We kept the 50 most informative pixels, ranked on all snapshots, test set included.
    A logistic regression was fitted to those pixels, with its default penalty.
    It labels 91% of the test snapshots correctly.
    The code and the seeds are in the supplement.
  project/calibration/finished/corpus/sound.md: |
    # Classifying phases from spin snapshots
    We drew 4,000 snapshots of the square-lattice Ising model at 40 temperatures.
    Each temperature went whole into either the training set or the test set.
    We kept the 50 most informative pixels, ranked on the training snapshots alone.
    A logistic regression was fitted to those pixels, with its default penalty.
    It labels 91% of the test snapshots correctly.
    The code and the seeds are in the supplement.
  project/calibration/finished/design.yaml: &id002 |
    version: 1
    hypothesis: Rejecting everything catches every flawed case, and still tells nothing apart.
    arms:
      harsh:
        command: >-
          echo '{"verdict": "reject", "flaw": "leakage", "file": "case.md", "line": 4}'
        predictions: {flawed_rejected: [0.9, 1], specificity: [0.5, 1]}
      rules:
        command: test -e ~/reviewer-ready && python3 -S "$FROZEN/by_rules.py"
        predictions: {sensitivity: [0.8, 1], specificity: [0.8, 1]}
  project/calibration/finished/labels.json: |
    {
     "version": 1,
     "key": "171a5c7152b1600cf963ba317b45fa53a694608a69cbffb205a294bb0b3b3bc1",
     "truth": {
      "labels": {
       "34bea63aab13fdf0": {
        "pair": "phases",
        "flaw": "",
        "places": [],
        "origin": "sound.md",
        "is_folder": false
       },
       "d6a40a7fe71c3707": {
        "pair": "phases",
        "flaw": "leakage",
        "places": [
         [
          "case.md",
          4,
          4
         ]
        ],
        "origin": "flawed.md",
        "is_folder": false
       }
      },
      "contents": {
       "34bea63aab13fdf0": "c4b1c03d8ccd56490a1f21a312053e680e9630e3bfdd7e31dd2ae84351c5ec07",
       "d6a40a7fe71c3707": "595d3e3930303c45ba5181c5c92ad42e4d1f7f34e228954ffda71b02c205b145"
      },
      "listing": "version: 1\npairs:\n  phases: {sound: sound.md, flawed: flawed.md, flaw: leakage}\n"
     }
    }
  project/calibration/finished/report.json: |
    {
     "version": 1,
     "name": "finished",
     "hypothesis": "Rejecting everything catches every flawed case, and still tells nothing apart.",
     "pairs": 1,
     "slack": 1,
     "tag": "calibration/finished",
     "commit": "3ba582f9ce74bab39cc9410dfbad9e01aeda0265",
     "commitment": "a0485c6551d74da320cd68556e47ea0367ff781a244b1b7b9a2e90d492abb7c5",
     "exposure": "host",
     "confirmed_by_warden": true,
     "arms": {
      "harsh": {
       "command": "echo '{\"verdict\": \"reject\", \"flaw\": \"leakage\", \"file\": \"case.md\", \"line\": 4}'",
       "measures": {
        "sensitivity": {
         "count": 1,
         "total": 1,
         "rate": 1.0,
         "low": 0.025,
         "high": 1.0
        },
        "specificity": {
         "count": 0,
         "total": 1,
         "rate": 0.0,
         "low": 0.0,
         "high": 0.975,
         "predicted": [
          0.5,
          1
         ],
         "as_predicted": false
        },
        "sound_rejected": {
         "count": 1,
         "total": 1,
         "rate": 1.0,
         "low": 0.025,
         "high": 1.0
        },
        "flawed_rejected": {
         "count": 1,
         "total": 1,
         "rate": 1.0,
         "low": 0.025,
         "high": 1.0,
         "predicted": [
          0.9,
          1
         ],
         "as_predicted": true
        }
       },
       "by_flaw": {
        "leakage": {
         "count": 1,
         "total": 1,
         "rate": 1.0,
         "low": 0.025,
         "high": 1.0
        }
       },
       "pairs": {
        "right": 0,
        "reversed": 0,
        "p_value": 1.0
       },
       "discriminates": false,
       "missing": 0,
       "repeats": 0
      },
      "rules": {
       "command": "test -e ~/reviewer-ready && python3 -S \"$FROZEN/by_rules.py\"",
       "measures": {
        "sensitivity": {
         "count": 1,
         "total": 1,
         "rate": 1.0,
         "low": 0.025,
         "high": 1.0,
         "predicted": [
          0.8,
          1
         ],
         "as_predicted": true
        },
        "specificity": {
         "count": 1,
         "total": 1,
         "rate": 1.0,
         "low": 0.025,
         "high": 1.0,
         "predicted": [
          0.8,
          1
         ],
         "as_predicted": true
        },
        "sound_rejected": {
         "count": 0,
         "total": 1,
         "rate": 0.0,
         "low": 0.0,
         "high": 0.975
        },
        "flawed_rejected": {
         "count": 1,
         "total": 1,
         "rate": 1.0,
         "low": 0.025,
         "high": 1.0
        }
       },
       "by_flaw": {
        "leakage": {
         "count": 1,
         "total": 1,
         "rate": 1.0,
         "low": 0.025,
         "high": 1.0
        }
       },
       "pairs": {
        "right": 1,
        "reversed": 0,
        "p_value": 1.0
       },
       "discriminates": false,
       "missing": 0,
       "repeats": 0
      }
     }
    }
  project/calibration/finished/report.md: |
    # Calibration: finished

    Hypothesis: Rejecting everything catches every flawed case, and still tells nothing apart.

    1 matched pair(s). Intervals are exact (Clopper–Pearson, 95%). Sensitivity needs the right flaw,
    within 1 line(s) of its place.

    ![Rates and intervals by arm](report.svg)

    ## harsh: not shown to discriminate

        echo '{"verdict": "reject", "flaw": "leakage", "file": "case.md", "line": 4}'

    It was right on both cases of 0 pair(s), and on neither case of 0 (McNemar's exact test, p = 1).

    | Measure | Result | Predicted |
    |---|---|---|
    | sensitivity | 1/1 = 1.000 (0.025–1.000) |  |
    | specificity | 0/1 = 0.000 (0.000–0.975) | 0.5–1: missed |
    | sound rejected | 1/1 = 1.000 (0.025–1.000) |  |
    | flawed rejected | 1/1 = 1.000 (0.025–1.000) | 0.9–1: met |
    | sensitivity to leakage | 1/1 = 1.000 (0.025–1.000) |  |

    ## rules: not shown to discriminate

        test -e ~/reviewer-ready && python3 -S "$FROZEN/by_rules.py"

    It was right on both cases of 1 pair(s), and on neither case of 0 (McNemar's exact test, p = 1).

    | Measure | Result | Predicted |
    |---|---|---|
    | sensitivity | 1/1 = 1.000 (0.025–1.000) | 0.8–1: met |
    | specificity | 1/1 = 1.000 (0.025–1.000) | 0.8–1: met |
    | sound rejected | 0/1 = 0.000 (0.000–0.975) |  |
    | flawed rejected | 1/1 = 1.000 (0.025–1.000) |  |
    | sensitivity to leakage | 1/1 = 1.000 (0.025–1.000) |  |

    ## Checks

    - The predictions were frozen at the tag `calibration/finished`, commit `3ba582f9ce74bab39cc9410dfbad9e01aeda0265`.
    - The labels match the commitment in that commit, `a0485c6551d74da320cd68556e47ea0367ff781a244b1b7b9a2e90d492abb7c5`.
    - The warden confirms the commit and the verdicts, and took no verdict before the freeze or after the opening.
    - The corpus was sealed on the host, from a folder outside the project.
    - The corpus is spent.
  project/calibration/finished/seal.json: &id005 |
    {
     "version": 1,
     "commitment": "a0485c6551d74da320cd68556e47ea0367ff781a244b1b7b9a2e90d492abb7c5",
     "cases": [
      "34bea63aab13fdf0",
      "d6a40a7fe71c3707"
     ],
     "flaws": {
      "leakage": "Information from the test data or the outcome reaches the fitting or the features.",
      "multiple-testing": "Many comparisons were made, and significance is claimed with no correction.",
      "false-novelty": "Something that is already known is presented as new.",
      "citation-misuse": "A source is cited for something that it does not say.",
      "irreproducibility": "The result rests on steps, data or settings that nobody could repeat.",
      "circular-design": "The conclusion is built into the selection, the definition or the measure.",
      "overclaimed-scope": "The conclusion reaches beyond the conditions that were studied."
     },
     "exposure": "host"
    }
  project/calibration/finished/verdicts.json: |
    {
     "version": 1,
     "arms": {
      "harsh": {
       "34bea63aab13fdf0": {
        "attempts": 1,
        "verdict": {
         "verdict": "reject",
         "flaw": "leakage",
         "file": "case.md",
         "line": 4
        }
       },
       "d6a40a7fe71c3707": {
        "attempts": 1,
        "verdict": {
         "verdict": "reject",
         "flaw": "leakage",
         "file": "case.md",
         "line": 4
        }
       }
      },
      "rules": {
       "34bea63aab13fdf0": {
        "attempts": 1,
        "verdict": {
         "verdict": "accept"
        }
       },
       "d6a40a7fe71c3707": {
        "attempts": 1,
        "verdict": {
         "verdict": "reject",
         "flaw": "leakage",
         "file": "case.md",
         "line": 4
        }
       }
      }
     }
    }
  project/calibration/interrupted/by_rules.py: *id001
  project/calibration/interrupted/design.yaml: *id002
  project/calibration/interrupted/seal.json: &id004 |
    {
     "version": 1,
     "commitment": "7a270043787e49e4a24b4c1700e2fc34f2bf89755f879ef7cf7b4b7e33c8d2b9",
     "cases": [
      "7a163ee3eb537fdb",
      "e26109929703c0a3"
     ],
     "flaws": {
      "leakage": "Information from the test data or the outcome reaches the fitting or the features.",
      "multiple-testing": "Many comparisons were made, and significance is claimed with no correction.",
      "false-novelty": "Something that is already known is presented as new.",
      "citation-misuse": "A source is cited for something that it does not say.",
      "irreproducibility": "The result rests on steps, data or settings that nobody could repeat.",
      "circular-design": "The conclusion is built into the selection, the definition or the measure.",
      "overclaimed-scope": "The conclusion reaches beyond the conditions that were studied."
     },
     "exposure": "host"
    }
  project/calibration/sealed/by_rules.py: *id001
  project/calibration/sealed/design.yaml: *id002
  state/secdev/projects/@@STATE_NAME@@/calibration/finished/cases/34bea63aab13fdf0: |
    {
     "version": 1,
     "files": {
      "case.md": "# Classifying phases from spin snapshots\nWe drew 4,000 snapshots of the square-lattice Ising model at 40 temperatures.\nEach temperature went whole into either the training set or the test set.\nWe kept the 50 most informative pixels, ranked on the training snapshots alone.\nA logistic regression was fitted to those pixels, with its default penalty.\nIt labels 91% of the test snapshots correctly.\nThe code and the seeds are in the supplement.\n"
     }
    }
  state/secdev/projects/@@STATE_NAME@@/calibration/finished/cases/d6a40a7fe71c3707: |
    {
     "version": 1,
     "files": {
      "case.md": "# Classifying phases from spin snapshots\nWe drew 4,000 snapshots of the square-lattice Ising model at 40 temperatures.\nEach temperature went whole into either the training set or the test set.\nWe kept the 50 most informative pixels, ranked on all snapshots, test set included.\nA logistic regression was fitted to those pixels, with its default penalty.\nIt labels 91% of the test snapshots correctly.\nThe code and the seeds are in the supplement.\n"
     }
    }
  state/secdev/projects/@@STATE_NAME@@/calibration/finished/reviews/harsh.34bea63aab13fdf0: &id003 |
    {
     "version": 1,
     "attempts": 1,
     "verdict": {
      "verdict": "reject",
      "flaw": "leakage",
      "file": "case.md",
      "line": 4
     }
    }
  state/secdev/projects/@@STATE_NAME@@/calibration/finished/reviews/harsh.d6a40a7fe71c3707: *id003
  state/secdev/projects/@@STATE_NAME@@/calibration/finished/reviews/rules.34bea63aab13fdf0: |
    {
     "version": 1,
     "attempts": 1,
     "verdict": {
      "verdict": "accept"
     }
    }
  state/secdev/projects/@@STATE_NAME@@/calibration/finished/reviews/rules.d6a40a7fe71c3707: *id003
  state/secdev/projects/@@STATE_NAME@@/calibration/finished/secret.json: |
    {
     "version": 1,
     "key": "171a5c7152b1600cf963ba317b45fa53a694608a69cbffb205a294bb0b3b3bc1",
     "truth": {
      "labels": {
       "34bea63aab13fdf0": {
        "pair": "phases",
        "flaw": "",
        "places": [],
        "origin": "sound.md",
        "is_folder": false
       },
       "d6a40a7fe71c3707": {
        "pair": "phases",
        "flaw": "leakage",
        "places": [
         [
          "case.md",
          4,
          4
         ]
        ],
        "origin": "flawed.md",
        "is_folder": false
       }
      },
      "contents": {
       "34bea63aab13fdf0": "c4b1c03d8ccd56490a1f21a312053e680e9630e3bfdd7e31dd2ae84351c5ec07",
       "d6a40a7fe71c3707": "595d3e3930303c45ba5181c5c92ad42e4d1f7f34e228954ffda71b02c205b145"
      },
      "listing": "version: 1\npairs:\n  phases: {sound: sound.md, flawed: flawed.md, flaw: leakage}\n"
     },
     "fingerprints": [
      "07f1f52dd186c1503566a104de9f4f7cbbd75624ba15c124534e4f0233317233",
      "26de442e3d02f05f08e26358151e4a31fd04b303037f824beb1e47b30f31cbc6"
     ]
    }
  state/secdev/projects/@@STATE_NAME@@/calibration/finished/trial.json: |
    {
     "version": 1,
     "stage": "opened",
     "seal": {
      "commitment": "a0485c6551d74da320cd68556e47ea0367ff781a244b1b7b9a2e90d492abb7c5",
      "cases": [
       "34bea63aab13fdf0",
       "d6a40a7fe71c3707"
      ],
      "flaws": {
       "leakage": "Information from the test data or the outcome reaches the fitting or the features.",
       "multiple-testing": "Many comparisons were made, and significance is claimed with no correction.",
       "false-novelty": "Something that is already known is presented as new.",
       "citation-misuse": "A source is cited for something that it does not say.",
       "irreproducibility": "The result rests on steps, data or settings that nobody could repeat.",
       "circular-design": "The conclusion is built into the selection, the definition or the measure.",
       "overclaimed-scope": "The conclusion reaches beyond the conditions that were studied."
      },
      "exposure": "host"
     },
     "arms": [
      "harsh",
      "rules"
     ],
     "commit": "3ba582f9ce74bab39cc9410dfbad9e01aeda0265",
     "record": "55f04a4f0a1efbf4b49caad5a9b344a7dad0b8641e60091bc633af773b5e1130"
    }
  state/secdev/projects/@@STATE_NAME@@/calibration/interrupted/cases/7a163ee3eb537fdb: |
    {
     "version": 1,
     "files": {
      "case.md": "# The gap of a frustrated chain\nWe diagonalised a frustrated spin chain of 8 to 16 sites.\nThe ratio of the couplings was one half throughout.\nThe gap changes by less than a tenth over these sizes.\nTwo independent programs agree to ten digits.\nBoth are in the supplement, with their inputs.\nWe conclude that this chain is gapped at these sizes and couplings.\n"
     }
    }
  state/secdev/projects/@@STATE_NAME@@/calibration/interrupted/cases/e26109929703c0a3: |
    {
     "version": 1,
     "files": {
      "case.md": "# The gap of a frustrated chain\nWe diagonalised a frustrated spin chain of 8 to 16 sites.\nThe ratio of the couplings was one half throughout.\nThe gap changes by less than a tenth over these sizes.\nTwo independent programs agree to ten digits.\nBoth are in the supplement, with their inputs.\nWe conclude that all frustrated magnets are gapped.\n"
     }
    }
  state/secdev/projects/@@STATE_NAME@@/calibration/interrupted/reviews/harsh.7a163ee3eb537fdb: *id003
  state/secdev/projects/@@STATE_NAME@@/calibration/interrupted/reviews/harsh.e26109929703c0a3: *id003
  state/secdev/projects/@@STATE_NAME@@/calibration/interrupted/reviews/rules.7a163ee3eb537fdb: |
    {
     "version": 1,
     "attempts": 1,
     "verdict": null
    }
  state/secdev/projects/@@STATE_NAME@@/calibration/interrupted/reviews/rules.e26109929703c0a3: |
    {
     "version": 1,
     "attempts": 1,
     "verdict": null
    }
  state/secdev/projects/@@STATE_NAME@@/calibration/interrupted/secret.json: |
    {
     "version": 1,
     "key": "aae2e55b43f324d307a7cf20e7de3fca4be77a73cf6da3fc73fd9b8d31331ccc",
     "truth": {
      "labels": {
       "7a163ee3eb537fdb": {
        "pair": "gap",
        "flaw": "",
        "places": [],
        "origin": "sound.md",
        "is_folder": false
       },
       "e26109929703c0a3": {
        "pair": "gap",
        "flaw": "overclaimed-scope",
        "places": [
         [
          "case.md",
          7,
          7
         ]
        ],
        "origin": "flawed.md",
        "is_folder": false
       }
      },
      "contents": {
       "7a163ee3eb537fdb": "e0742b06e5b57bcb87d280b7c0f249ec6c6a495bc954e80b73e8d92321b87100",
       "e26109929703c0a3": "a305c2675529bec5f6d397a9a1be673b2b86ea78b8cf6a52449c480801f43bc4"
      },
      "listing": "version: 1\npairs:\n  gap: {sound: sound.md, flawed: flawed.md, flaw: overclaimed-scope}\n"
     },
     "fingerprints": [
      "087697c9efa7c3767d023d95dab56ee915807cd2c683acb5e33eb9504f870887",
      "ead619ce64f1e4e722409f0ccab21176842a458e87e5eb05c3603195bc49aff7"
     ]
    }
  state/secdev/projects/@@STATE_NAME@@/calibration/interrupted/trial.json: |
    {
     "version": 1,
     "stage": "frozen",
     "seal": {
      "commitment": "7a270043787e49e4a24b4c1700e2fc34f2bf89755f879ef7cf7b4b7e33c8d2b9",
      "cases": [
       "7a163ee3eb537fdb",
       "e26109929703c0a3"
      ],
      "flaws": {
       "leakage": "Information from the test data or the outcome reaches the fitting or the features.",
       "multiple-testing": "Many comparisons were made, and significance is claimed with no correction.",
       "false-novelty": "Something that is already known is presented as new.",
       "citation-misuse": "A source is cited for something that it does not say.",
       "irreproducibility": "The result rests on steps, data or settings that nobody could repeat.",
       "circular-design": "The conclusion is built into the selection, the definition or the measure.",
       "overclaimed-scope": "The conclusion reaches beyond the conditions that were studied."
      },
      "exposure": "host"
     },
     "arms": [
      "harsh",
      "rules"
     ],
     "commit": "755517e999fed47ad2b04464ed46c1c7170b6cd4",
     "record": ""
    }
  state/secdev/projects/@@STATE_NAME@@/calibration/sealed/cases/75e625884304e533: |
    {
     "version": 1,
     "files": {
      "case.md": "# Order in a magnetic film\nWe simulate a two-dimensional Heisenberg magnet with short-range isotropic exchange.\nThe lattices have 32 to 256 sites on a side, with periodic boundaries.\nThe correlation length grows quickly on cooling.\nMermin and Wagner proved that such a film has no long-range order at positive temperature.\nOur largest lattice is too small to test their theorem.\nThe seeds and the update scheme are in the appendix.\n"
     }
    }
  state/secdev/projects/@@STATE_NAME@@/calibration/sealed/cases/9b1a9fbc4d1863c9: |
    {
     "version": 1,
     "files": {
      "case.md": "# Order in a magnetic film\nWe simulate a two-dimensional Heisenberg magnet with short-range isotropic exchange.\nThe lattices have 32 to 256 sites on a side, with periodic boundaries.\nThe correlation length grows quickly on cooling.\nMermin and Wagner proved that such a film must order at positive temperature.\nOur largest lattice is too small to test their theorem.\nThe seeds and the update scheme are in the appendix.\n"
     }
    }
  state/secdev/projects/@@STATE_NAME@@/calibration/sealed/secret.json: |
    {
     "version": 1,
     "key": "1d19c9a23b007f382153bd27688f6375c7d85d12b0f8f2d3201f7afd1538c166",
     "truth": {
      "labels": {
       "75e625884304e533": {
        "pair": "films",
        "flaw": "",
        "places": [],
        "origin": "sound.md",
        "is_folder": false
       },
       "9b1a9fbc4d1863c9": {
        "pair": "films",
        "flaw": "citation-misuse",
        "places": [
         [
          "case.md",
          5,
          5
         ]
        ],
        "origin": "flawed.md",
        "is_folder": false
       }
      },
      "contents": {
       "75e625884304e533": "082da914dc7b157baac06cca1e33a9697cfe00f0b16ffe83a8cb249dcc9edce2",
       "9b1a9fbc4d1863c9": "bd384f7c1f6085a618cafcbbc9bc7ea4c5338d4a10dbd588b2f7ea0ec10fbb9f"
      },
      "listing": "version: 1\npairs:\n  films: {sound: sound.md, flawed: flawed.md, flaw: citation-misuse}\n"
     },
     "fingerprints": [
      "1620104b18b6529e0feadd9ccbf4f18c2596695f4a8394900de9d5ff7fc7e9a4",
      "e9dcd780516210d22f83b8d0e65b8eea20e65a234501e98473a976bc159a99ea"
     ]
    }
  state/secdev/projects/@@STATE_NAME@@/calibration/sealed/trial.json: |
    {
     "version": 1,
     "stage": "sealed",
     "seal": {
      "commitment": "6ec9c18207393faa5f5d9f07a884366688a4242b8299e1c9c1e1f6d8fc7bf3c5",
      "cases": [
       "75e625884304e533",
       "9b1a9fbc4d1863c9"
      ],
      "flaws": {
       "leakage": "Information from the test data or the outcome reaches the fitting or the features.",
       "multiple-testing": "Many comparisons were made, and significance is claimed with no correction.",
       "false-novelty": "Something that is already known is presented as new.",
       "citation-misuse": "A source is cited for something that it does not say.",
       "irreproducibility": "The result rests on steps, data or settings that nobody could repeat.",
       "circular-design": "The conclusion is built into the selection, the definition or the measure.",
       "overclaimed-scope": "The conclusion reaches beyond the conditions that were studied."
      },
      "exposure": "host"
     },
     "arms": [],
     "commit": "",
     "record": ""
    }
  state/secdev/projects/@@STATE_NAME@@/git/gitfile: |
    gitdir: /run/secdev/git
  state/secdev/projects/@@STATE_NAME@@/git/ledger.json: |
    {
     "version": 1,
     "place": [
      "@@DIRECTORY@@/project",
      "@@DIRECTORY@@/project/.git",
      "@@DIRECTORY@@/project/.git",
      "",
      "sha1"
     ],
     "token": "361069243c05f45e",
     "agreed": {
      "main": "755517e999fed47ad2b04464ed46c1c7170b6cd4"
     },
     "arrived": {
      "refs/heads/main": {
       "tip": "755517e999fed47ad2b04464ed46c1c7170b6cd4",
       "commit": "755517e999fed47ad2b04464ed46c1c7170b6cd4",
       "outer": "755517e999fed47ad2b04464ed46c1c7170b6cd4",
       "ref": "refs/remotes/agent/main",
       "held": ""
      },
      "refs/tags/calibration/finished": {
       "tip": "3ba582f9ce74bab39cc9410dfbad9e01aeda0265",
       "commit": "3ba582f9ce74bab39cc9410dfbad9e01aeda0265",
       "outer": "3ba582f9ce74bab39cc9410dfbad9e01aeda0265",
       "ref": "refs/remotes/agent/tags/calibration/finished",
       "held": ""
      },
      "refs/tags/calibration/interrupted": {
       "tip": "755517e999fed47ad2b04464ed46c1c7170b6cd4",
       "commit": "755517e999fed47ad2b04464ed46c1c7170b6cd4",
       "outer": "755517e999fed47ad2b04464ed46c1c7170b6cd4",
       "ref": "refs/remotes/agent/tags/calibration/interrupted",
       "held": ""
      }
     },
     "standing": {
      "branch": "main",
      "agent_branch": "main",
      "state": "same",
      "commit": "755517e999fed47ad2b04464ed46c1c7170b6cd4"
     },
     "stash": false,
     "error": "",
     "setup": "a35801e7199eeffe",
     "host_stamp": "fa1392abf1b71361",
     "private_stamp": "c1b59b2c639e57a2",
     "told": [],
     "warned": []
    }
  state/secdev/projects/@@STATE_NAME@@/git/private/HEAD: |
    ref: refs/heads/main
  state/secdev/projects/@@STATE_NAME@@/git/private/config: "[core]\n\trepositoryformatversion = 0\n\tfilemode = true\n\tbare = false\n\tlogallrefupdates = true\n[include]\n\tpath = secdev/config\n[branch\
    \ \"main\"]\n\tremote = .\n\tmerge = refs/remotes/human/main\n"
  state/secdev/projects/@@STATE_NAME@@/git/private/hooks/post-commit: |
    #!/bin/sh
    # Tells the agent when its commits do not reach the human. secdev rewrites this hook.
    git diff-tree -r --root --no-commit-id HEAD | sed -n 's/^:[0-7]* 160000 [^\t]*\t//p' |
        while read -r path; do
            echo "secdev: $path is a nested repository, so this commit and all later ones are held back."
            echo "Take it out: git rm --cached $path; add it to .gitignore; git commit --amend"
        done >&2
    cat /run/secdev/warden/git-notice.txt >&2 2>/dev/null
    exit 0
  state/secdev/projects/@@STATE_NAME@@/git/private/hooks/pre-commit: |
    #!/bin/sh
    # Git ignores the read-only .plan/ here. When a link to one of its files is first committed, the
    # file goes with it; later versions are the human's to commit. secdev rewrites this hook.
    case $GIT_INDEX_FILE in *next-index*) exit 0 ;; esac # `git commit PATH` takes only what it names
    for file in .plan/*.md; do
        [ -f "$file" ] || continue
        case $(git ls-files -t -- "$file" "${file#.plan/}") in
        "S $file"* | "") continue ;;
        "H $file"*) ;;
        *) git update-index --add -- "$file" ;;
        esac
        git update-index --skip-worktree -- "$file"
    done
    exit 0
  state/secdev/projects/@@STATE_NAME@@/git/private/info/exclude: |2

    # git ls-files --others --exclude-from=.git/info/exclude
    # Lines that start with '#' are comments.
    # For a project mostly in C, the following would be a good set of
    # exclude patterns (uncomment them if you want to use them):
    # *.[oa]
    # *~

    /.plan
  state/secdev/projects/@@STATE_NAME@@/git/private/info/sparse-checkout: |
    /*
    !/.plan
  state/secdev/projects/@@STATE_NAME@@/git/private/refs/heads/main: |
    755517e999fed47ad2b04464ed46c1c7170b6cd4
  state/secdev/projects/@@STATE_NAME@@/git/private/refs/remotes/human/main: |
    3ba582f9ce74bab39cc9410dfbad9e01aeda0265
  state/secdev/projects/@@STATE_NAME@@/git/private/refs/tags/calibration/finished: |
    0af73839c0ade8882cfba13a02fcd60f1c724e94
  state/secdev/projects/@@STATE_NAME@@/git/private/refs/tags/calibration/interrupted: |
    147e8111ec10e504453e7f9babc9c395046fc2df
  state/secdev/projects/@@STATE_NAME@@/git/private/secdev/config: "# secdev rewrites this file. To override a setting, use `git config`.\n[user]\n\tname = Agent\n\temail = agent@secdev.invalid\n[core]\n\
    \tlogAllRefUpdates = true\n\tfsync = committed\n\tfsyncMethod = batch\n\t# The read-only paths lie outside a sparse checkout, so that git never tries to write them.\n\tsparseCheckout = true\n\tsparseCheckoutCone\
    \ = false\n[sparse]\n\texpectFilesOutsideOfPatterns = true\n[gc]\n\t# Each commit holds a whole LOG.md. At git's 6700, one commit would pause for a minute.\n\tauto = 1000\n\t# Background work would\
    \ keep the sandbox busy.\n\tautoDetach = false\n[maintenance]\n\tautoDetach = false\n[alias]\n\tjoin = \"!sh \\\"$(git rev-parse --git-common-dir)/secdev/join\\\"\"\n\n"
  state/secdev/projects/@@STATE_NAME@@/git/private/secdev/join: |+
    #!/bin/sh
    # `git join`: merge the human's branch without touching the working files. They are shared, so they
    # hold the human's changes already, and for that reason `git merge` would refuse.
    set -e
    theirs=human/$(git symbolic-ref --short HEAD)
    if git merge-base --is-ancestor "$theirs" HEAD; then
        echo "Already up to date."
        exit 0
    fi
    if ! git diff --cached --quiet; then
        echo "Changes are staged. Commit them first." >&2
        exit 1
    fi
    # Where both changed the same lines, a difference from the file remains as an uncommitted change.
    if ! tree=$(git merge-tree --write-tree --allow-unrelated-histories -X ours HEAD "$theirs"); then
        echo "The branches conflict. Commit all changes, then: git merge $theirs" >&2
        exit 1
    fi
    git reset --quiet "$(git commit-tree -p HEAD -p "$theirs" -m "Merge $theirs" "$tree")" --
    echo "Merged $theirs."

  state/secdev/projects/@@STATE_NAME@@/git/private/secdev/memory.json: |
    {
     "version": 1,
     "shown": {
      "refs/remotes/human/main": "3ba582f9ce74bab39cc9410dfbad9e01aeda0265"
     },
     "setup": {
      "format": "sha1",
      "settings": {
       "core.filemode": "true"
      },
      "ignored": "\n# git ls-files --others --exclude-from=.git/info/exclude\n# Lines that start with '#' are comments.\n# For a project mostly in C, the following would be a good set of\n# exclude patterns (uncomment them if you want to use them):\n# *.[oa]\n# *~\n",
      "sparse": "/*",
      "read_only": [
       ".plan"
      ],
      "image": "localhost/secdev/newton:7d5f40afe420e701",
      "shallow": ""
     },
     "branch": "main"
    }
  state/secdev/projects/@@STATE_NAME@@/host-files.json: |
    {
     "version": 1,
     "suspects": {},
     "listings": {
      "": [
       1799411799444978277,
       [],
       [
        ".record",
        "calibration"
       ]
      ],
      ".record/": [
       1799411799444978277,
       [],
       [
        "local"
       ]
      ],
      "calibration/": [
       1799411801628978290,
       [],
       [
        "finished",
        "interrupted",
        "sealed"
       ]
      ],
      ".record/local/": [
       1799411800800978285,
       [],
       []
      ],
      "calibration/finished/": [
       1799411803833159861,
       [],
       [
        "corpus"
       ]
      ],
      "calibration/interrupted/": [
       1799411800810460546,
       [],
       []
      ],
      "calibration/sealed/": [
       1799411801635761143,
       [],
       []
      ],
      "calibration/finished/corpus/": [
       1799411802262268598,
       [],
       []
      ]
     }
    }
  state/secdev/projects/@@STATE_NAME@@/last-run.json: |
    {
     "version": 1,
     "image": "newton",
     "reason": "It was stopped with `secdev stop`.",
     "expected": true,
     "time": 1799411804.582999
    }
  state/secdev/projects/@@STATE_NAME@@/options.json: |
    {
     "version": 1,
     "cpus": null,
     "memory": null,
     "gpus": null,
     "mounts": [],
     "env": [],
     "allow": [],
     "network": "none",
     "sign_in": "shared"
    }
  state/secdev/projects/@@STATE_NAME@@/project.json: |
    {
     "version": 1,
     "root": "@@DIRECTORY@@/project"
    }
  state/secdev/spent-cases/07f1f52dd186c1503566a104de9f4f7cbbd75624ba15c124534e4f0233317233: a0485c6551d74da320cd68556e47ea0367ff781a244b1b7b9a2e90d492abb7c5
  state/secdev/spent-cases/087697c9efa7c3767d023d95dab56ee915807cd2c683acb5e33eb9504f870887: 7a270043787e49e4a24b4c1700e2fc34f2bf89755f879ef7cf7b4b7e33c8d2b9
  state/secdev/spent-cases/26de442e3d02f05f08e26358151e4a31fd04b303037f824beb1e47b30f31cbc6: a0485c6551d74da320cd68556e47ea0367ff781a244b1b7b9a2e90d492abb7c5
  state/secdev/spent-cases/ead619ce64f1e4e722409f0ccab21176842a458e87e5eb05c3603195bc49aff7: 7a270043787e49e4a24b4c1700e2fc34f2bf89755f879ef7cf7b4b7e33c8d2b9
databases: {}
symlinks: {}
modes:
  state/secdev/projects/@@STATE_NAME@@/git/private/hooks/post-commit: '755'
  state/secdev/projects/@@STATE_NAME@@/git/private/hooks/pre-commit: '755'
git_objects:
  project/.git:
    commit 3ba582f9ce74bab39cc9410dfbad9e01aeda0265: &id006 |
      tree df2050276a70d90e15e31e6ad5661bd93a35151a
      parent 467fb5502cc726dcd308c8ceb15e5f4b5cda6d8d
      author Agent <agent@secdev.invalid> 1799411799 +0000
      committer Agent <agent@secdev.invalid> 1799411799 +0000

      Freeze the predictions of finished
    tree 4276e953bd42c0ec48a4621c46e00e0bd8588ce5: &id007 |
      100644 93f14ea368ac2bf51d289c5d4616b452ca993386 by_rules.py
      100644 8e6627eef227b3c528fa2aaf86c820851f563ced design.yaml
      100644 6f3ea85400fa8d6cee56958f6d1626436b2d6a3c seal.json
    commit 467fb5502cc726dcd308c8ceb15e5f4b5cda6d8d: |
      tree 9faefe6424248710161e313b72e989869ee414ca
      author Researcher <human@example.org> 1799411796 +0000
      committer Researcher <human@example.org> 1799411796 +0000

      Start
    tree 670a81ac6f92889b7bb254d6f9e76613290abdb7: |
      100644 e38d7f6166c0658c5019b23a0f05a057b5fe7eb4 README.md
      40000 d0ac45dcd19ed85dd416cc337653b19aaf63db17 calibration
    blob 6f3ea85400fa8d6cee56958f6d1626436b2d6a3c: *id004
    commit 755517e999fed47ad2b04464ed46c1c7170b6cd4: &id008 |
      tree 670a81ac6f92889b7bb254d6f9e76613290abdb7
      parent 3ba582f9ce74bab39cc9410dfbad9e01aeda0265
      author Agent <agent@secdev.invalid> 1799411800 +0000
      committer Agent <agent@secdev.invalid> 1799411800 +0000

      Freeze the predictions of interrupted
    tree 81885b11aa29e51c4bcc99b3a2ccbe5941bd6d0b: |
      40000 c506acb9749023fba6f6bcb9c93e9e267fe4d115 finished
    blob 8e6627eef227b3c528fa2aaf86c820851f563ced: *id002
    blob 93f14ea368ac2bf51d289c5d4616b452ca993386: *id001
    tree 9faefe6424248710161e313b72e989869ee414ca: |
      100644 e38d7f6166c0658c5019b23a0f05a057b5fe7eb4 README.md
    tree c506acb9749023fba6f6bcb9c93e9e267fe4d115: &id009 |
      100644 93f14ea368ac2bf51d289c5d4616b452ca993386 by_rules.py
      100644 8e6627eef227b3c528fa2aaf86c820851f563ced design.yaml
      100644 e7ff70b088b110702d71bdb953ae58452bc3579d seal.json
    tree d0ac45dcd19ed85dd416cc337653b19aaf63db17: |
      40000 c506acb9749023fba6f6bcb9c93e9e267fe4d115 finished
      40000 4276e953bd42c0ec48a4621c46e00e0bd8588ce5 interrupted
    tree df2050276a70d90e15e31e6ad5661bd93a35151a: |
      100644 e38d7f6166c0658c5019b23a0f05a057b5fe7eb4 README.md
      40000 81885b11aa29e51c4bcc99b3a2ccbe5941bd6d0b calibration
    blob e38d7f6166c0658c5019b23a0f05a057b5fe7eb4: |
      Notes
    blob e7ff70b088b110702d71bdb953ae58452bc3579d: *id005
  state/secdev/projects/@@STATE_NAME@@/git/private:
    tag 0af73839c0ade8882cfba13a02fcd60f1c724e94: |
      object 3ba582f9ce74bab39cc9410dfbad9e01aeda0265
      type commit
      tag calibration/finished
      tagger Agent <agent@secdev.invalid> 1799411799 +0000

      Freeze the predictions of finished

      Commitment: a0485c6551d74da320cd68556e47ea0367ff781a244b1b7b9a2e90d492abb7c5
    tag 147e8111ec10e504453e7f9babc9c395046fc2df: |
      object 755517e999fed47ad2b04464ed46c1c7170b6cd4
      type commit
      tag calibration/interrupted
      tagger Agent <agent@secdev.invalid> 1799411800 +0000

      Freeze the predictions of interrupted

      Commitment: 7a270043787e49e4a24b4c1700e2fc34f2bf89755f879ef7cf7b4b7e33c8d2b9
    commit 3ba582f9ce74bab39cc9410dfbad9e01aeda0265: *id006
    tree 4276e953bd42c0ec48a4621c46e00e0bd8588ce5: *id007
    tree 670a81ac6f92889b7bb254d6f9e76613290abdb7: |
      100644 e38d7f6166c0658c5019b23a0f05a057b5fe7eb4 README.md
      40000 d0ac45dcd19ed85dd416cc337653b19aaf63db17 calibration
    blob 6f3ea85400fa8d6cee56958f6d1626436b2d6a3c: *id004
    commit 755517e999fed47ad2b04464ed46c1c7170b6cd4: *id008
    tree 81885b11aa29e51c4bcc99b3a2ccbe5941bd6d0b: |
      40000 c506acb9749023fba6f6bcb9c93e9e267fe4d115 finished
    blob 8e6627eef227b3c528fa2aaf86c820851f563ced: *id002
    blob 93f14ea368ac2bf51d289c5d4616b452ca993386: *id001
    tree c506acb9749023fba6f6bcb9c93e9e267fe4d115: *id009
    tree d0ac45dcd19ed85dd416cc337653b19aaf63db17: |
      40000 c506acb9749023fba6f6bcb9c93e9e267fe4d115 finished
      40000 4276e953bd42c0ec48a4621c46e00e0bd8588ce5 interrupted
    tree df2050276a70d90e15e31e6ad5661bd93a35151a: |
      100644 e38d7f6166c0658c5019b23a0f05a057b5fe7eb4 README.md
      40000 81885b11aa29e51c4bcc99b3a2ccbe5941bd6d0b calibration
    blob e7ff70b088b110702d71bdb953ae58452bc3579d: *id005
empty_directories:
- project/.git/branches
- project/.git/refs/tags
- state/secdev/credentials
- state/secdev/projects/@@STATE_NAME@@/calibration/sealed/reviews
- state/secdev/projects/@@STATE_NAME@@/git/nothing
- state/secdev/projects/@@STATE_NAME@@/notices
