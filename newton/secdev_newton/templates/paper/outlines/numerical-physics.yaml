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
  - title: Model
  - title: Method
    after: [model]
  - title: Results
    after: [method]
  - title: Discussion
    after: [results]
