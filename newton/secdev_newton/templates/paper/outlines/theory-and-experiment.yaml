format: 1
min_key_sentences: 3
max_key_sentences: 4
sections:
  - title: Introduction
    parts:
      - {label: "intro:background"}
      - {label: "intro:limits", cites: true}
      - {label: "intro:contributions", bullets: true}
    figure_one: true
  - title: Related Work
    categories: 3
  - title: Problem Formulation
  - title: Theoretical Results
    after: [problem-formulation]
    states: [theorem, proposition, corollary]
  - title: Experimental Results
    after: [theoretical-results]
    tests: [theorem, proposition, corollary]
  - title: Appendix
    after: [theoretical-results]
    appendix: true
    key_sentences: false # its subsections are the proofs
    proves: [lemma, theorem, proposition]
