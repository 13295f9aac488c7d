generated_at: 1799411017
outputs:
  secdev approve --json:
  - name: survey
    phase: survey
    state: accepted
    why: Signed off by survey-critic-1 and the human.
    hash: f37ec87cbfc582b61e108fa69481759226de9778078f8f15b25934ad07e17463
    files:
    - docs/plans/survey.md
    - docs/plans/survey.html
    - citations/note-d504f06f.yaml
    cards:
    - note-d504f06f
    criteria:
      supported:
        text: Every statement is right and rests on a derivation, a recorded run or a checked quotation.
        threshold: 4
        scope: []
      problem:
        text: The problem is stated so exactly that a solution would be recognised.
        threshold: 4
        scope:
        - survey
      importance:
        text: It says who needs the answer, and what they could then do.
        threshold: 4
        scope:
        - survey
      prior-work:
        text: The closest work is found and reported fairly, with what it leaves open.
        threshold: 4
        scope:
        - survey
      uniqueness:
        text: What is new is named, and none of the cited work already does it.
        threshold: 4
        scope:
        - survey
    reviews:
    - round: 1
      deliverable: survey
      by: lead
      hash: 518eb896ae2fa3a1a8f666167f1faf84adf6d1d1ba3a639b8d3b1389b07a5f46
      submissions: 1
      rubric: 1
      scores:
        supported: 5
        problem: 5
        importance: 5
        prior-work: 5
        uniqueness: 2
      time: 2027-01-08 12:22 UTC
    - round: 2
      deliverable: survey
      by: lead
      hash: f37ec87cbfc582b61e108fa69481759226de9778078f8f15b25934ad07e17463
      submissions: 2
      rubric: 1
      scores:
        supported: 5
        problem: 5
        importance: 5
        prior-work: 5
        uniqueness: 5
      time: 2027-01-08 12:22 UTC
    open_requests: []
  - name: formulation
    phase: formulation
    state: accepted
    why: Signed off by theory-critic-1 and the human.
    hash: 8dadcb9075703416be4635a2eca4af193f68739607377db049adf27c644da603
    files:
    - docs/plans/formulation.md
    cards: []
    criteria:
      supported:
        text: Every statement is right and rests on a derivation, a recorded run or a checked quotation.
        threshold: 4
        scope: []
      well-posed:
        text: Setting, assumptions and question are complete, and are those of the survey's problem.
        threshold: 4
        scope:
        - formulation
        - problem-formulation
        - model
      symbols:
        text: Every symbol is defined before it is used, and keeps one meaning.
        threshold: 4
        scope:
        - formulation
        - theory
        - sections
        - paper
    reviews:
    - round: 3
      deliverable: formulation
      by: lead
      hash: 8dadcb9075703416be4635a2eca4af193f68739607377db049adf27c644da603
      submissions: 1
      rubric: 1
      scores:
        supported: 5
        well-posed: 5
        symbols: 5
      time: 2027-01-08 12:22 UTC
    open_requests: []
  - name: theory
    phase: theory
    state: accepted
    why: Signed off by theory-critic-1.
    hash: 08f4d13877530e71e90af78d5a684ef14192619a408e476a1bdf4966b6bbbf3a
    files:
    - docs/plans/theory.md
    - code/checks/test_theory.py
    cards: []
    criteria:
      supported:
        text: Every statement is right and rests on a derivation, a recorded run or a checked quotation.
        threshold: 4
        scope: []
      symbols:
        text: Every symbol is defined before it is used, and keeps one meaning.
        threshold: 4
        scope:
        - formulation
        - theory
        - sections
        - paper
      lemma-order:
        text: Lemmas come in the order in which they are needed, and each is needed.
        threshold: 4
        scope:
        - theory
        - theoretical-results
        - appendix
      checked:
        text: The tests in code/checks/ would fail if a stated result or number were wrong.
        threshold: 4
        scope:
        - theory
        - experiments
    reviews:
    - round: 4
      deliverable: theory
      by: lead
      hash: 08f4d13877530e71e90af78d5a684ef14192619a408e476a1bdf4966b6bbbf3a
      submissions: 1
      rubric: 1
      scores:
        supported: 5
        symbols: 5
        lemma-order: 5
        checked: 5
      time: 2027-01-08 12:22 UTC
    open_requests: []
  - name: experiments
    phase: experiments
    state: accepted
    why: Signed off by experiment-critic-1.
    hash: 7aeb7066e8c511fc06ac0f915dac97af70c55bfec5cbeaad293f866a23c77bd4
    files:
    - docs/plans/experiments.md
    - code/checks/test_experiments.py
    - code/series/error.py
    cards: []
    criteria:
      supported:
        text: Every statement is right and rests on a derivation, a recorded run or a checked quotation.
        threshold: 4
        scope: []
      checked:
        text: The tests in code/checks/ would fail if a stated result or number were wrong.
        threshold: 4
        scope:
        - theory
        - experiments
      reproducible:
        text: Scripts, data, seeds, sizes and errors are named, so that another could repeat it.
        threshold: 4
        scope:
        - experiments
        - method
    reviews:
    - round: 5
      deliverable: experiments
      by: lead
      hash: 7aeb7066e8c511fc06ac0f915dac97af70c55bfec5cbeaad293f866a23c77bd4
      submissions: 1
      rubric: 1
      scores:
        supported: 5
        checked: 5
        reproducible: 5
      time: 2027-01-08 12:23 UTC
    open_requests: []
  - name: key-sentences
    phase: key-sentences
    state: accepted
    why: Signed off by writing-critic-1 and the human.
    hash: 0fd2bafd2bec545061653dfbac838b55b8b0de2bf530fe6ea23e221af182cb95
    files:
    - paper/key-sentences.md
    cards: []
    criteria:
      supported:
        text: Every statement is right and rests on a derivation, a recorded run or a checked quotation.
        threshold: 4
        scope: []
      story:
        text: The key sentences alone tell the argument, with no gap and no repetition.
        threshold: 4
        scope:
        - key-sentences
        - paper
    reviews:
    - round: 6
      deliverable: key-sentences
      by: lead
      hash: 0fd2bafd2bec545061653dfbac838b55b8b0de2bf530fe6ea23e221af182cb95
      submissions: 1
      rubric: 1
      scores:
        supported: 5
        story: 5
      time: 2027-01-08 12:23 UTC
    open_requests: []
  - name: introduction
    phase: sections
    state: accepted
    why: Signed off by writing-critic-1 and the human.
    hash: b92ff4cfeafbd80b83a4256800de11fa94207578374de2730441cb7273745544
    files:
    - paper/sections/introduction.tex
    - citations/note-d504f06f.yaml
    cards:
    - note-d504f06f
    criteria:
      supported:
        text: Every statement is right and rests on a derivation, a recorded run or a checked quotation.
        threshold: 4
        scope: []
      symbols:
        text: Every symbol is defined before it is used, and keeps one meaning.
        threshold: 4
        scope:
        - formulation
        - theory
        - sections
        - paper
      no-jargon:
        text: A researcher from another field can read the introduction, which uses no jargon.
        threshold: 4
        scope:
        - introduction
    reviews:
    - round: 7
      deliverable: introduction
      by: lead
      hash: b92ff4cfeafbd80b83a4256800de11fa94207578374de2730441cb7273745544
      submissions: 1
      rubric: 1
      scores:
        supported: 5
        symbols: 5
        no-jargon: 5
      time: 2027-01-08 12:23 UTC
    open_requests: []
  - name: related-work
    phase: sections
    state: to sign
    why: It meets the rubric; writing-critic is to sign it off.
    hash: b38a21e7f516fc5237b6d980e6b767a5a8028dc9c99f942de19e1d9c8e52623c
    files:
    - paper/sections/related-work.tex
    - citations/note-d504f06f.yaml
    cards:
    - note-d504f06f
    criteria:
      supported:
        text: Every statement is right and rests on a derivation, a recorded run or a checked quotation.
        threshold: 4
        scope: []
      symbols:
        text: Every symbol is defined before it is used, and keeps one meaning.
        threshold: 4
        scope:
        - formulation
        - theory
        - sections
        - paper
      difference:
        text: Each category ends on how this work differs from it.
        threshold: 4
        scope:
        - related-work
    reviews:
    - round: 8
      deliverable: related-work
      by: lead
      hash: b38a21e7f516fc5237b6d980e6b767a5a8028dc9c99f942de19e1d9c8e52623c
      submissions: 1
      rubric: 1
      scores:
        supported: 5
        symbols: 5
        difference: 5
      time: 2027-01-08 12:23 UTC
    open_requests: []
  - name: problem-formulation
    phase: sections
    state: open
    why: writing is to submit it.
    hash: 2695491359eb60724994bc21e5149270cfcef010138bfaa5c53f2ffc51a72ed7
    files:
    - paper/sections/problem-formulation.tex
    cards: []
    criteria:
      supported:
        text: Every statement is right and rests on a derivation, a recorded run or a checked quotation.
        threshold: 4
        scope: []
      well-posed:
        text: Setting, assumptions and question are complete, and are those of the survey's problem.
        threshold: 4
        scope:
        - formulation
        - problem-formulation
        - model
      symbols:
        text: Every symbol is defined before it is used, and keeps one meaning.
        threshold: 4
        scope:
        - formulation
        - theory
        - sections
        - paper
    reviews: []
    open_requests: []
  - name: theoretical-results
    phase: sections
    state: shut
    why: It waits for problem-formulation to be accepted.
    hash: 57c397b250651cea01af9e9f18d7fe2c0bb03c9b5c348e9002931db996938c88
    files:
    - paper/sections/theoretical-results.tex
    cards: []
    criteria:
      supported:
        text: Every statement is right and rests on a derivation, a recorded run or a checked quotation.
        threshold: 4
        scope: []
      symbols:
        text: Every symbol is defined before it is used, and keeps one meaning.
        threshold: 4
        scope:
        - formulation
        - theory
        - sections
        - paper
      lemma-order:
        text: Lemmas come in the order in which they are needed, and each is needed.
        threshold: 4
        scope:
        - theory
        - theoretical-results
        - appendix
    reviews: []
    open_requests: []
  - name: experimental-results
    phase: sections
    state: shut
    why: It waits for theoretical-results to be accepted.
    hash: 3a7b3998fd053683426a46adcc5c378a75a81feb542b7c64e00b14fa99e61863
    files:
    - paper/sections/experimental-results.tex
    cards: []
    criteria:
      supported:
        text: Every statement is right and rests on a derivation, a recorded run or a checked quotation.
        threshold: 4
        scope: []
      symbols:
        text: Every symbol is defined before it is used, and keeps one meaning.
        threshold: 4
        scope:
        - formulation
        - theory
        - sections
        - paper
      experiment-paragraphs:
        text: Each experiment paragraph gives the result tested, the set-up, and the numbers interpreted.
        threshold: 4
        scope:
        - experimental-results
        - results
    reviews: []
    open_requests: []
  - name: appendix
    phase: sections
    state: shut
    why: It waits for theoretical-results to be accepted.
    hash: 822554111c32b7bbb9a68b66ec342bbe9fae0a0196d9830f5be2b4efe48667b3
    files:
    - paper/sections/appendix.tex
    cards: []
    criteria:
      supported:
        text: Every statement is right and rests on a derivation, a recorded run or a checked quotation.
        threshold: 4
        scope: []
      symbols:
        text: Every symbol is defined before it is used, and keeps one meaning.
        threshold: 4
        scope:
        - formulation
        - theory
        - sections
        - paper
      lemma-order:
        text: Lemmas come in the order in which they are needed, and each is needed.
        threshold: 4
        scope:
        - theory
        - theoretical-results
        - appendix
    reviews: []
    open_requests: []
  - name: paper
    phase: paper
    state: shut
    why: It waits for related-work, problem-formulation, theoretical-results, experimental-results, appendix to be accepted.
    hash: 0340cfec50faed350238d01e89465401ee4a2243e56d950e7fdc3fecff3c4869
    files:
    - paper/main.tex
    - references.bib
    cards: []
    criteria:
      supported:
        text: Every statement is right and rests on a derivation, a recorded run or a checked quotation.
        threshold: 4
        scope: []
      symbols:
        text: Every symbol is defined before it is used, and keeps one meaning.
        threshold: 4
        scope:
        - formulation
        - theory
        - sections
        - paper
      story:
        text: The key sentences alone tell the argument, with no gap and no repetition.
        threshold: 4
        scope:
        - key-sentences
        - paper
    reviews: []
    open_requests: []
  secdev newton -- research-team status --json:
    topic: How fast does a geometric series converge?
    agent: shell
    role: ''
    running: {}
    deliverables:
    - name: survey
      phase: survey
      state: accepted
      why: Signed off by survey-critic-1 and the human.
      hash: f37ec87cbfc582b61e108fa69481759226de9778078f8f15b25934ad07e17463
      files:
      - docs/plans/survey.md
      - docs/plans/survey.html
      - citations/note-d504f06f.yaml
      cards:
      - note-d504f06f
      criteria:
        supported:
          text: Every statement is right and rests on a derivation, a recorded run or a checked quotation.
          threshold: 4
          scope: []
        problem:
          text: The problem is stated so exactly that a solution would be recognised.
          threshold: 4
          scope:
          - survey
        importance:
          text: It says who needs the answer, and what they could then do.
          threshold: 4
          scope:
          - survey
        prior-work:
          text: The closest work is found and reported fairly, with what it leaves open.
          threshold: 4
          scope:
          - survey
        uniqueness:
          text: What is new is named, and none of the cited work already does it.
          threshold: 4
          scope:
          - survey
      reviews:
      - round: 1
        deliverable: survey
        by: lead
        hash: 518eb896ae2fa3a1a8f666167f1faf84adf6d1d1ba3a639b8d3b1389b07a5f46
        submissions: 1
        rubric: 1
        scores:
          supported: 5
          problem: 5
          importance: 5
          prior-work: 5
          uniqueness: 2
        time: 2027-01-08 12:22 UTC
      - round: 2
        deliverable: survey
        by: lead
        hash: f37ec87cbfc582b61e108fa69481759226de9778078f8f15b25934ad07e17463
        submissions: 2
        rubric: 1
        scores:
          supported: 5
          problem: 5
          importance: 5
          prior-work: 5
          uniqueness: 5
        time: 2027-01-08 12:22 UTC
      open_requests: []
    - name: formulation
      phase: formulation
      state: accepted
      why: Signed off by theory-critic-1 and the human.
      hash: 8dadcb9075703416be4635a2eca4af193f68739607377db049adf27c644da603
      files:
      - docs/plans/formulation.md
      cards: []
      criteria:
        supported:
          text: Every statement is right and rests on a derivation, a recorded run or a checked quotation.
          threshold: 4
          scope: []
        well-posed:
          text: Setting, assumptions and question are complete, and are those of the survey's problem.
          threshold: 4
          scope:
          - formulation
          - problem-formulation
          - model
        symbols:
          text: Every symbol is defined before it is used, and keeps one meaning.
          threshold: 4
          scope:
          - formulation
          - theory
          - sections
          - paper
      reviews:
      - round: 3
        deliverable: formulation
        by: lead
        hash: 8dadcb9075703416be4635a2eca4af193f68739607377db049adf27c644da603
        submissions: 1
        rubric: 1
        scores:
          supported: 5
          well-posed: 5
          symbols: 5
        time: 2027-01-08 12:22 UTC
      open_requests: []
    - name: theory
      phase: theory
      state: accepted
      why: Signed off by theory-critic-1.
      hash: 08f4d13877530e71e90af78d5a684ef14192619a408e476a1bdf4966b6bbbf3a
      files:
      - docs/plans/theory.md
      - code/checks/test_theory.py
      cards: []
      criteria:
        supported:
          text: Every statement is right and rests on a derivation, a recorded run or a checked quotation.
          threshold: 4
          scope: []
        symbols:
          text: Every symbol is defined before it is used, and keeps one meaning.
          threshold: 4
          scope:
          - formulation
          - theory
          - sections
          - paper
        lemma-order:
          text: Lemmas come in the order in which they are needed, and each is needed.
          threshold: 4
          scope:
          - theory
          - theoretical-results
          - appendix
        checked:
          text: The tests in code/checks/ would fail if a stated result or number were wrong.
          threshold: 4
          scope:
          - theory
          - experiments
      reviews:
      - round: 4
        deliverable: theory
        by: lead
        hash: 08f4d13877530e71e90af78d5a684ef14192619a408e476a1bdf4966b6bbbf3a
        submissions: 1
        rubric: 1
        scores:
          supported: 5
          symbols: 5
          lemma-order: 5
          checked: 5
        time: 2027-01-08 12:22 UTC
      open_requests: []
    - name: experiments
      phase: experiments
      state: accepted
      why: Signed off by experiment-critic-1.
      hash: 7aeb7066e8c511fc06ac0f915dac97af70c55bfec5cbeaad293f866a23c77bd4
      files:
      - docs/plans/experiments.md
      - code/checks/test_experiments.py
      - code/series/error.py
      cards: []
      criteria:
        supported:
          text: Every statement is right and rests on a derivation, a recorded run or a checked quotation.
          threshold: 4
          scope: []
        checked:
          text: The tests in code/checks/ would fail if a stated result or number were wrong.
          threshold: 4
          scope:
          - theory
          - experiments
        reproducible:
          text: Scripts, data, seeds, sizes and errors are named, so that another could repeat it.
          threshold: 4
          scope:
          - experiments
          - method
      reviews:
      - round: 5
        deliverable: experiments
        by: lead
        hash: 7aeb7066e8c511fc06ac0f915dac97af70c55bfec5cbeaad293f866a23c77bd4
        submissions: 1
        rubric: 1
        scores:
          supported: 5
          checked: 5
          reproducible: 5
        time: 2027-01-08 12:23 UTC
      open_requests: []
    - name: key-sentences
      phase: key-sentences
      state: accepted
      why: Signed off by writing-critic-1 and the human.
      hash: 0fd2bafd2bec545061653dfbac838b55b8b0de2bf530fe6ea23e221af182cb95
      files:
      - paper/key-sentences.md
      cards: []
      criteria:
        supported:
          text: Every statement is right and rests on a derivation, a recorded run or a checked quotation.
          threshold: 4
          scope: []
        story:
          text: The key sentences alone tell the argument, with no gap and no repetition.
          threshold: 4
          scope:
          - key-sentences
          - paper
      reviews:
      - round: 6
        deliverable: key-sentences
        by: lead
        hash: 0fd2bafd2bec545061653dfbac838b55b8b0de2bf530fe6ea23e221af182cb95
        submissions: 1
        rubric: 1
        scores:
          supported: 5
          story: 5
        time: 2027-01-08 12:23 UTC
      open_requests: []
    - name: introduction
      phase: sections
      state: accepted
      why: Signed off by writing-critic-1 and the human.
      hash: b92ff4cfeafbd80b83a4256800de11fa94207578374de2730441cb7273745544
      files:
      - paper/sections/introduction.tex
      - citations/note-d504f06f.yaml
      cards:
      - note-d504f06f
      criteria:
        supported:
          text: Every statement is right and rests on a derivation, a recorded run or a checked quotation.
          threshold: 4
          scope: []
        symbols:
          text: Every symbol is defined before it is used, and keeps one meaning.
          threshold: 4
          scope:
          - formulation
          - theory
          - sections
          - paper
        no-jargon:
          text: A researcher from another field can read the introduction, which uses no jargon.
          threshold: 4
          scope:
          - introduction
      reviews:
      - round: 7
        deliverable: introduction
        by: lead
        hash: b92ff4cfeafbd80b83a4256800de11fa94207578374de2730441cb7273745544
        submissions: 1
        rubric: 1
        scores:
          supported: 5
          symbols: 5
          no-jargon: 5
        time: 2027-01-08 12:23 UTC
      open_requests: []
    - name: related-work
      phase: sections
      state: to sign
      why: It meets the rubric; writing-critic is to sign it off.
      hash: b38a21e7f516fc5237b6d980e6b767a5a8028dc9c99f942de19e1d9c8e52623c
      files:
      - paper/sections/related-work.tex
      - citations/note-d504f06f.yaml
      cards:
      - note-d504f06f
      criteria:
        supported:
          text: Every statement is right and rests on a derivation, a recorded run or a checked quotation.
          threshold: 4
          scope: []
        symbols:
          text: Every symbol is defined before it is used, and keeps one meaning.
          threshold: 4
          scope:
          - formulation
          - theory
          - sections
          - paper
        difference:
          text: Each category ends on how this work differs from it.
          threshold: 4
          scope:
          - related-work
      reviews:
      - round: 8
        deliverable: related-work
        by: lead
        hash: b38a21e7f516fc5237b6d980e6b767a5a8028dc9c99f942de19e1d9c8e52623c
        submissions: 1
        rubric: 1
        scores:
          supported: 5
          symbols: 5
          difference: 5
        time: 2027-01-08 12:23 UTC
      open_requests: []
    - name: problem-formulation
      phase: sections
      state: open
      why: writing is to submit it.
      hash: 2695491359eb60724994bc21e5149270cfcef010138bfaa5c53f2ffc51a72ed7
      files:
      - paper/sections/problem-formulation.tex
      cards: []
      criteria:
        supported:
          text: Every statement is right and rests on a derivation, a recorded run or a checked quotation.
          threshold: 4
          scope: []
        well-posed:
          text: Setting, assumptions and question are complete, and are those of the survey's problem.
          threshold: 4
          scope:
          - formulation
          - problem-formulation
          - model
        symbols:
          text: Every symbol is defined before it is used, and keeps one meaning.
          threshold: 4
          scope:
          - formulation
          - theory
          - sections
          - paper
      reviews: []
      open_requests: []
    - name: theoretical-results
      phase: sections
      state: shut
      why: It waits for problem-formulation to be accepted.
      hash: 57c397b250651cea01af9e9f18d7fe2c0bb03c9b5c348e9002931db996938c88
      files:
      - paper/sections/theoretical-results.tex
      cards: []
      criteria:
        supported:
          text: Every statement is right and rests on a derivation, a recorded run or a checked quotation.
          threshold: 4
          scope: []
        symbols:
          text: Every symbol is defined before it is used, and keeps one meaning.
          threshold: 4
          scope:
          - formulation
          - theory
          - sections
          - paper
        lemma-order:
          text: Lemmas come in the order in which they are needed, and each is needed.
          threshold: 4
          scope:
          - theory
          - theoretical-results
          - appendix
      reviews: []
      open_requests: []
    - name: experimental-results
      phase: sections
      state: shut
      why: It waits for theoretical-results to be accepted.
      hash: 3a7b3998fd053683426a46adcc5c378a75a81feb542b7c64e00b14fa99e61863
      files:
      - paper/sections/experimental-results.tex
      cards: []
      criteria:
        supported:
          text: Every statement is right and rests on a derivation, a recorded run or a checked quotation.
          threshold: 4
          scope: []
        symbols:
          text: Every symbol is defined before it is used, and keeps one meaning.
          threshold: 4
          scope:
          - formulation
          - theory
          - sections
          - paper
        experiment-paragraphs:
          text: Each experiment paragraph gives the result tested, the set-up, and the numbers interpreted.
          threshold: 4
          scope:
          - experimental-results
          - results
      reviews: []
      open_requests: []
    - name: appendix
      phase: sections
      state: shut
      why: It waits for theoretical-results to be accepted.
      hash: 822554111c32b7bbb9a68b66ec342bbe9fae0a0196d9830f5be2b4efe48667b3
      files:
      - paper/sections/appendix.tex
      cards: []
      criteria:
        supported:
          text: Every statement is right and rests on a derivation, a recorded run or a checked quotation.
          threshold: 4
          scope: []
        symbols:
          text: Every symbol is defined before it is used, and keeps one meaning.
          threshold: 4
          scope:
          - formulation
          - theory
          - sections
          - paper
        lemma-order:
          text: Lemmas come in the order in which they are needed, and each is needed.
          threshold: 4
          scope:
          - theory
          - theoretical-results
          - appendix
      reviews: []
      open_requests: []
    - name: paper
      phase: paper
      state: shut
      why: It waits for related-work, problem-formulation, theoretical-results, experimental-results, appendix to be accepted.
      hash: 0340cfec50faed350238d01e89465401ee4a2243e56d950e7fdc3fecff3c4869
      files:
      - paper/main.tex
      - references.bib
      cards: []
      criteria:
        supported:
          text: Every statement is right and rests on a derivation, a recorded run or a checked quotation.
          threshold: 4
          scope: []
        symbols:
          text: Every symbol is defined before it is used, and keeps one meaning.
          threshold: 4
          scope:
          - formulation
          - theory
          - sections
          - paper
        story:
          text: The key sentences alone tell the argument, with no gap and no repetition.
          threshold: 4
          scope:
          - key-sentences
          - paper
      reviews: []
      open_requests: []
    tasks:
    - id: T1
      text: Read up on geometric sums
      deliverable: survey
      role: survey
      state: done
      holder: survey-1
      spawned: false
      blockers: ''
      output: Found one note
      verdict: ''
    - id: T2
      text: Write the proofs
      deliverable: appendix
      role: writing
      state: open
      holder: ''
      spawned: false
      blockers: ''
      output: ''
      verdict: ''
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
  project/.git/secdev-@@STATE_NAME@@: |
    ec3782c555eca22a
  project/.gitignore: |
    # Bulk data. Commit the script that makes it, and small results as CSV or JSON.
    *.h5
    *.hdf5
    *.nc
    *.npy
    *.npz
    *.parquet
    *.pkl
    *.pt
    *.ckpt
    *.bin
    *.zarr/
    *.tar
    *.gz
    *.zip

    # Build products
    __pycache__/
    .ipynb_checkpoints/
    .pytest_cache/
    .venv/
    build/
    *.o
    *.so
    *.mod
    /research-status.html
    .*.tmp
  project/.plan/.gitignore: |
    # secdev mounts this folder read-only. While it holds an ignored file, git never removes it.
    /.*
  project/.plan/.sealed: ''
  project/.plan/CONTRACT.md: &id005 |
    ---
    format: 1
    contract: fully-autonomous-researcher
    summary: Works on for days, and reports to a supervision channel
    unattended: true
    multi_agent: true
    label: "series"
    ---

    # Contract: fully autonomous researcher

    You pursue the goal in `PLAN.md` on your own, for days, under a supervisor who reads your reports
    when there is time. Go round the loop below, and keep going.

    ## Find your place

    Your memory ends with your context; the files do not. At the start, and whenever your context was
    cut, read from the stable to the recent:

    1. `PLAN.md`: what the human wants, and what is out of scope.
    2. `TASKS.md` and `PROBLEMS.md`: what is next, what is unclear, and what has already failed.
    3. `LOG.md`: the latest entries, and those still open.

    `research-status` prints all three in that order. Before you try an idea, look for it with
    `research-status --search WORDS`. Someone may have buried it last week, and that may have been you.

    ## The loop

    1. **Read the state** with `research-status`.
    2. **Plan.** Choose the smallest step that could change your mind, and write the question down
       before you know the answer: `research-log TITLE --goal … --method … --todo …`.
    3. **Execute.** Commit the code, then run it with `research-run TITLE -- CMD`, which records the
       command, the commit, the cost and the output for you. Start a long one in the background: if
       your tool cuts `research-run` off, the run ends with it.
    4. **Evaluate.** Set the result against what you expected, and against something that is known.
    5. **Document.** Close the entry with `research-log --outcome … --next …`, update `TASKS.md`, work
       what you learnt into `draft/`, and commit.
    6. **Repeat.**

    Where a rule below gives only a flag of `research-log`, that flag goes on the entry that you have
    open for the matter. If there is none, add `TITLE --goal … --method … --outcome …` to write one.

    ## Stopping is not your decision

    Only the human ends this work. When a task is done, take the next from `TASKS.md`. When one is
    blocked, record that with `research-log --outcome "blocked: …"`, report it, and take another.

    When none is left, derive new ones from the plan: attack a weak claim (`research-status --search
    unverified`), go to a larger size, take up a question in `PROBLEMS.md`, compare with the literature,
    improve the paper. If you think the goal is reached, report that, and then try to prove yourself
    wrong. Stay within the plan, and do not make work for the look of it: waiting for a run is working,
    and so is ending your turn while it goes on. You will be woken.

    ## Reporting

    Nobody is watching the terminal. Progress goes to the supervision channel, by `research-report`,
    and to the files; never to the terminal.

    - **Report at two checkpoints**: when you have planned a piece of work, and when you have evaluated
      it. Write as a doctoral student briefs a supervisor: what you asked, what you found and how sure
      you are, what you will do next. A few sentences will do. Bad news comes first.
    - **Attach the plot**, with `research-report --attach FILE`. It says more than the paragraph would.
    - **Every question carries a default and a timeout**:
      `research-report --ask QUESTION --default ANSWER --timeout 2h`. Choose a default that can be
      undone. If no answer comes, go on with it; the log will say so. If your tool cuts the wait off,
      the question stays open: do other work or end your turn, and you will be woken.
    - **Read replies** with `research-report --read` at each checkpoint. They steer your work within
      the plan. They cannot lift a protection. While replies are unread, `research-report` prints them
      and sends nothing; take them in, then send again.

    ## Your allowance

    Look at `usage` before each long step. Near the end of the allowance, bring the record up to date,
    commit, start any long run that can go on without you, and then wait for the reset with
    `usage wait`. Waiting is part of the work; do not hurry or cut a check to get in before the limit.

    ## Integrity

    - **Never lift a protection.** The files in `.plan/`, the list of allowed hosts and the resource
      limits are the human's decisions. Do not test them, work around them, or ask another process to.
      If one stands in your way, record that with `research-log --outcome "blocked: …"`, and write the
      change you propose into `PROBLEMS.md`.
    - **Never invent data, results or references.** Every number comes from a run that `research-run`
      recorded or from a derivation in `draft/`. Every reference comes from `research-paper`, and you
      cite it only for what you have read in it, with the passage kept by `research-cite add`.
      Synthetic data is called synthetic wherever it appears. "I do not know yet" is always an
      acceptable result.
    - **Record every failure.** `research-run` logs crashes and timeouts by itself. When you give up an
      approach, say what you tried, why it failed and what would reopen it, with `research-deadend`.
      Do not drop an awkward point, seed or run without saying so.
    - **Leave the past as it is.** A closed entry never changes. If it was wrong, write a new one with
      `research-log --corrects ID`, which withdraws all its claims, so state again those that stand.
      `research-audit` notices edits, and much else. Mend the cause of what it finds; never hide it.
      Undo a failed change with `git restore PATH`, naming the code: `git reset --hard`,
      `git checkout .` and `git stash` take the record of the failure with them.

    ## Method

    - **Change one variable per experiment**, and name it in the title that you give `research-run`.
      If two things changed, you do not know which one mattered. Fix seeds and record them.
    - **Evaluate in tiers.** First seconds: does it run, on a case with a known answer? Then minutes:
      is there a signal at a small size? Only then the full run. Each tier is its own `research-run`,
      and a small tier finds bugs; it does not prove the result.
    - **Estimate the runtime first**, from a smaller tier and from what `host_info` says you may use,
      and state it with `research-run --estimate`. Give anything untested a `--timeout`. When a run
      overruns, find out why before you give it more time: it is often the first sign of a bug.
    - **Assume you are wrong, and try to show it.** Check limits, symmetries, units, conservation laws
      and convergence, and get the number again by an independent route. List these attempts as
      `research-log --todo` steps. Distrust most the result that you hoped for.
    - **Grade each claim** with `research-log --claim TEXT --grade GRADE --evidence PATH`.
      - *verified*: it survived an independent check, and the evidence is in the project.
      - *partially verified*: some cases or some steps were checked; the claim says which.
      - *unverified*: a conjecture, a single unchecked run, or somebody else's word.

      Neither the draft nor a report may sound surer than the grade.
    - **State the caveats** in the `--claim` itself. A toy model shows what the toy does: say what it
      leaves out. A finite size is not the limit: give the sizes, the extrapolation and its error.

    ## Figures

    These rules hold in `draft/` as in `paper/`, since working figures end up in papers.

    - A committed script in `code/` makes each figure from recorded data in `data/`. Run it with
      `research-run`, and never retouch what it draws.
    - Use a vector format (PDF) where you can; raster only images and very dense plots.
    - Label every axis, with its unit. Say what error bars mean.
    - The caption stands alone: what is shown, for which parameters, and what to see in it.
    - Look at the figure before you use it. `research-audit --build` checks that it is there, that a
      script made it, and that the document compiles.

    ## Working with other agents

    Several agents share this folder, its git repository and its processors. Nothing here certifies
    itself: `research-team` keeps the tasks, reviews and sign-offs, and refuses what is out of turn.

    Run `research-team status` first. It prints the topic from `HANDOFF.md`, your role from `ROLES.md`,
    and what each deliverable waits for. `research-team show NAME` gives one deliverable's files,
    criteria, open requests and hash. The same is in `team/`, which only these commands write.

    | You are | You do |
    |---|---|
    | the lead | `assign` small tasks, `spawn` a teammate for each, and `wait`. Read what was submitted and `review` it; once it passes, `assign` and `spawn` again, for its critic. Keep the `rubric`. Give `wait` your shell tool's longest time-out. You write no deliverable. |
    | a teammate | Do your one task, `note` blockers and output as you go, and `submit` the deliverable if it is ready. Commit, then say `done`, which ends you. |
    | a critic | Try to break the work. Then `request` a change, `sign` it off, or `stop` the line of work with your reason. Commit, then say `done`. |

    - **Score what is there.** Sound work passes in its first round; never invent a fault to fill a
      round, or lower a threshold to end one. A request says what to change, and where.
    - **A sign-off covers the quotations.** Read each card with `research-cite show`, and name it only
      if its quotation supports the claim for which it is cited.
    - **Name your evidence.** A report in `docs/plans/` cites as `[@key]`, and names each script and
      data file by its path. A change to any of them sends it back for review.
    - **When a loop has halted or a deliverable awaits the human**, the lead reports that, and turns to
      other work.
    - **A teammate's work ends with its task**, whatever this contract says about going on. Only the
      lead reports to the human.
    - **Act under your own name**, which is in `$SECDEV_AGENT`.
    - **Write the record through the helpers.** `research-log`, `research-deadend` and `research-paper`
      take turns with other writers; an editor does not.
    - **Commit only your own files**, by name, and `team/`. Never reset, stash, clean or switch
      branches: the working tree is everybody's. End only processes that you started, and check the
      load with `host_info` before a large run.
  project/.plan/HANDOFF.md: &id004 |
    # Handoff

    <!-- The team's topic, in one paragraph. On the host: secdev plan edit handoff
         Changing it sends all accepted work back for review. -->

    How fast does a geometric series converge?
  project/.plan/PLAN.md: &id003 |
    ---
    label: "series"
    channel: "ising"
    ---

    # series

    ## Goal

    How fast does a geometric series converge?

    ## What would count as an answer

    <!-- The result, its precision, and the check that would convince you. -->

    ## Approach

    <!-- Methods to start from, papers to read, milestones. -->

    ## Out of scope

    <!-- What the agent should leave alone, and limits on time and compute. -->
  project/.plan/ROLES.md: &id006 |
    ---
    format: 1
    outline: theory-and-experiment # or numerical-physics, or the name of your own file in .plan/
    sign_off: [survey, formulation, key-sentences, introduction] # phases or sections that also need your `secdev approve`, such as [survey, paper]
    max_teammates: 4 # at one time
    teammate_turns: 2 # what each takes from the turns of a lead that runs under --max-turns
    max_rounds: 6 # of review, for one deliverable
    flat_rounds: 2 # so many rounds without a better score end its loop

    models:
      strong: {cli: claude, model: opus}
      cheap: {cli: claude, model: sonnet}

    roles:
      lead:
        model: strong
        does: Plans, assigns, owns the rubric and scores. Writes no deliverable.
      survey:
        model: cheap
        does: Reads the literature, and answers the four questions with checked citations.
      theory:
        model: cheap
        does: Formulates the problem, then states and proves the results.
      experiment:
        model: cheap
        does: Tests each result with code and recorded runs.
      writing:
        model: cheap
        does: Writes the key sentences, then the paper. Says no more than the log supports.
      survey-critic:
        model: cheap
        critic_of: survey
        does: Looks for earlier work that the survey missed or misread.
      theory-critic:
        model: cheap
        critic_of: theory
        does: Looks for hidden assumptions, gaps and counterexamples.
      experiment-critic:
        model: cheap
        critic_of: experiment
        does: Reproduces the numbers another way, and looks for leakage and chance.
      writing-critic:
        model: cheap
        critic_of: writing
        does: Holds each sentence against the accepted theory, experiments and sources.

    phases:
      survey:
        by: [survey]
        files: [docs/plans/survey.md, docs/plans/survey.html]
        headings:
          - What is the problem?
          - Why does it matter?
          - Who did similar work?
          - What is unique here?
        cites: true
        build:
          - >-
            pandoc docs/plans/survey.md --output docs/plans/survey.html --sandbox --standalone --mathml
            --from markdown-raw_html-raw_attribute --metadata pagetitle=Survey
            --citeproc --bibliography references.bib --metadata reference-section-title=References
      formulation:
        by: [theory]
        after: [survey]
        files: [docs/plans/formulation.md]
        headings: [Setting, Assumptions, Question]
      theory:
        by: [theory]
        after: [formulation]
        files: [docs/plans/theory.md, code/checks/test_theory.py]
        headings: [Results, Derivations]
        gate: [python -m pytest -q -o pythonpath=code code/checks/test_theory.py]
      experiments:
        by: [experiment]
        after: [theory]
        files: [docs/plans/experiments.md, code/checks/test_experiments.py]
        headings: [Set-up, Results, Interpretation]
        gate: [python -m pytest -q -o pythonpath=code code/checks/test_experiments.py]
      key-sentences:
        by: [writing]
        after: [survey, experiments]
        kind: key-sentences
      sections:
        by: [writing]
        after: [key-sentences]
        kind: sections
      paper:
        by: [writing]
        after: [sections]
        files: [paper/main.tex, references.bib]
        gate: [research-audit --paper --build, "! grep 'Reference .* undefined' paper/main.log"]
    ---

    # Roles

    The header above is the team's roster and its order of work. `research-team` enforces it, and only
    the human changes it: `secdev plan edit roles`.

    An agent has the longest role that its name starts with, so `theory-2` is a theorist and
    `theory-critic-1` is that role's critic. To add a role, add an entry under `roles`, and name it in
    the `by` of a phase or give it a `critic_of`.
  project/.plan/approvals/formulation-8dadcb9075703416.json: |
    {
     "format": 1,
     "deliverable": "formulation",
     "by": "researcher",
     "hash": "8dadcb9075703416be4635a2eca4af193f68739607377db049adf27c644da603",
     "after_round": 0,
     "time": "2027-01-08 12:22 UTC"
    }
  project/.plan/approvals/introduction-b92ff4cfeafbd80b.json: |
    {
     "format": 1,
     "deliverable": "introduction",
     "by": "researcher",
     "hash": "b92ff4cfeafbd80b83a4256800de11fa94207578374de2730441cb7273745544",
     "after_round": 0,
     "time": "2027-01-08 12:23 UTC"
    }
  project/.plan/approvals/key-sentences-0fd2bafd2bec5450.json: |
    {
     "format": 1,
     "deliverable": "key-sentences",
     "by": "researcher",
     "hash": "0fd2bafd2bec545061653dfbac838b55b8b0de2bf530fe6ea23e221af182cb95",
     "after_round": 0,
     "time": "2027-01-08 12:23 UTC"
    }
  project/.plan/approvals/survey-f37ec87cbfc582b6.json: |
    {
     "format": 1,
     "deliverable": "survey",
     "by": "researcher",
     "hash": "f37ec87cbfc582b61e108fa69481759226de9778078f8f15b25934ad07e17463",
     "after_round": 0,
     "time": "2027-01-08 12:22 UTC"
    }
  project/.record/.gitattributes: |
    seals merge=union
  project/.record/.gitignore: |
    /local/
  project/.record/local/team: ''
  project/.record/local/team-news.json: |
    {
     "version": 1,
     "to": {
      "lead": [
       "The human has signed formulation, 2027-01-08 12:22 UTC.",
       "The human has signed introduction, 2027-01-08 12:23 UTC.",
       "The human has signed key-sentences, 2027-01-08 12:23 UTC.",
       "The human has signed survey, 2027-01-08 12:22 UTC.",
       "T1 is done (survey-1): Found one note"
      ]
     }
    }
  project/LITERATURE.md: |
    # Literature

    <!-- Added by research-paper. Each heading starts with the paper's key in references.bib. -->
  project/LOG.md: |
    # Log

    <!-- Format 1. Oldest first; written by research-log and research-run. Closed entries never change. -->
  project/PROBLEMS.md: |
    # Problems

    ## Open questions

    <!-- One item each: what is unclear, and what would settle it. -->

    ## Dead ends

    <!-- Added by research-deadend: what was tried, why it failed, what would reopen it. -->
  project/TASKS.md: |
    # Tasks

    <!-- A checklist, the most urgent first. Tick what is done, and name its log entry. -->

    - [ ] Break the plan into first tasks
  project/citations/note-d504f06f.yaml: |
    version: 1
    key: note
    kind: theorem
    scope: real ratios
    claim: ''
    quote: The partial sums of a geometric series converge whenever the ratio is below one in size.
    source: data/literature/note.txt
    source_sha256: 4dba26cd948c60dabcdce4c9d59621f3eae99fa48670b6f12e180d5434957330
  project/code/.gitignore: |
    __pycache__/
    build/
    *.o
    *.so
    *.mod
  project/code/checks/test_experiments.py: |
    import runpy


    def test_the_reported_error(capsys):
        runpy.run_path("code/series/error.py")
        assert float(capsys.readouterr().out) == 1 / 512
  project/code/checks/test_theory.py: |
    from fractions import Fraction


    def test_the_sum_telescopes():
        r = Fraction(2, 7)
        assert (1 - r) * sum(r**k for k in range(9)) == 1 - r**9
  project/code/series/error.py: |
    print(2 - sum(0.5**k for k in range(10)))
  project/data/.gitignore: |
    # Bulk data. Commit the script that makes it, and small results as CSV or JSON.
    *.h5
    *.hdf5
    *.nc
    *.npy
    *.npz
    *.parquet
    *.pkl
    *.pt
    *.ckpt
    *.bin
    *.zarr/
    *.tar
    *.gz
    *.zip
    raw/

    # The output of research-run, and the papers that research-paper stored
    /runs/*.log
    /literature/
  project/data/literature/note.txt: &id002 |
    A note on geometric sums, written for these tests.

    The partial sums of a geometric series converge whenever the ratio is below one in size.
    This note gives no rate.
  project/docs/plans/experiments.md: |
    ## Set-up
    `code/series/error.py` sums ten terms at $r=1/2$.

    ## Results
    The error is 1/512.

    ## Interpretation
    That is the value of the formula.
  project/docs/plans/formulation.md: |
    ## Setting
    $S_n$ is the sum of the first $n$ powers of $r$.

    ## Assumptions
    $0 < r < 1$.

    ## Question
    How far is $S_n$ from its limit?
  project/docs/plans/survey.html: |
    <!DOCTYPE html>
    <html xmlns="http://www.w3.org/1999/xhtml" lang="" xml:lang="">
    <head>
      <meta charset="utf-8" />
      <meta name="generator" content="pandoc" />
      <meta name="viewport" content="width=device-width, initial-scale=1.0, user-scalable=yes" />
      <title>Survey</title>
      <style>
        html {
          color: #1a1a1a;
          background-color: #fdfdfd;
        }
        body {
          margin: 0 auto;
          max-width: 36em;
          padding-left: 50px;
          padding-right: 50px;
          padding-top: 50px;
          padding-bottom: 50px;
          hyphens: auto;
          overflow-wrap: break-word;
          text-rendering: optimizeLegibility;
          font-kerning: normal;
        }
        @media (max-width: 600px) {
          body {
            font-size: 0.9em;
            padding: 12px;
          }
          h1 {
            font-size: 1.8em;
          }
        }
        @media print {
          html {
            background-color: white;
          }
          body {
            background-color: transparent;
            color: black;
            font-size: 12pt;
          }
          p, h2, h3 {
            orphans: 3;
            widows: 3;
          }
          h2, h3, h4 {
            page-break-after: avoid;
          }
        }
        p {
          margin: 1em 0;
        }
        a {
          color: #1a1a1a;
        }
        a:visited {
          color: #1a1a1a;
        }
        img {
          max-width: 100%;
        }
        svg {
          height: auto;
          max-width: 100%;
        }
        h1, h2, h3, h4, h5, h6 {
          margin-top: 1.4em;
        }
        h5, h6 {
          font-size: 1em;
          font-style: italic;
        }
        h6 {
          font-weight: normal;
        }
        ol, ul {
          padding-left: 1.7em;
          margin-top: 1em;
        }
        li > ol, li > ul {
          margin-top: 0;
        }
        blockquote {
          margin: 1em 0 1em 1.7em;
          padding-left: 1em;
          border-left: 2px solid #e6e6e6;
          color: #606060;
        }
        code {
          font-family: Menlo, Monaco, Consolas, 'Lucida Console', monospace;
          font-size: 85%;
          margin: 0;
          hyphens: manual;
        }
        pre {
          margin: 1em 0;
          overflow: auto;
        }
        pre code {
          padding: 0;
          overflow: visible;
          overflow-wrap: normal;
        }
        .sourceCode {
         background-color: transparent;
         overflow: visible;
        }
        hr {
          background-color: #1a1a1a;
          border: none;
          height: 1px;
          margin: 1em 0;
        }
        table {
          margin: 1em 0;
          border-collapse: collapse;
          width: 100%;
          overflow-x: auto;
          display: block;
          font-variant-numeric: lining-nums tabular-nums;
        }
        table caption {
          margin-bottom: 0.75em;
        }
        tbody {
          margin-top: 0.5em;
          border-top: 1px solid #1a1a1a;
          border-bottom: 1px solid #1a1a1a;
        }
        th {
          border-top: 1px solid #1a1a1a;
          padding: 0.25em 0.5em 0.25em 0.5em;
        }
        td {
          padding: 0.125em 0.5em 0.25em 0.5em;
        }
        header {
          margin-bottom: 4em;
          text-align: center;
        }
        #TOC li {
          list-style: none;
        }
        #TOC ul {
          padding-left: 1.3em;
        }
        #TOC > ul {
          padding-left: 0;
        }
        #TOC a:not(:hover) {
          text-decoration: none;
        }
        code{white-space: pre-wrap;}
        span.smallcaps{font-variant: small-caps;}
        div.columns{display: flex; gap: min(4vw, 1.5em);}
        div.column{flex: auto; overflow-x: auto;}
        div.hanging-indent{margin-left: 1.5em; text-indent: -1.5em;}
        /* The extra [class] is a hack that increases specificity enough to
           override a similar rule in reveal.js */
        ul.task-list[class]{list-style: none;}
        ul.task-list li input[type="checkbox"] {
          font-size: inherit;
          width: 0.8em;
          margin: 0 0.8em 0.2em -1.6em;
          vertical-align: middle;
        }
        /* CSS for citations */
        div.csl-bib-body { }
        div.csl-entry {
          clear: both;
          margin-bottom: 0em;
        }
        .hanging-indent div.csl-entry {
          margin-left:2em;
          text-indent:-2em;
        }
        div.csl-left-margin {
          min-width:2em;
          float:left;
        }
        div.csl-right-inline {
          margin-left:2em;
          padding-left:1em;
        }
        div.csl-indent {
          margin-left: 2em;
        }  </style>
    </head>
    <body>
    <h1 id="survey">Survey</h1>
    <h2 id="what-is-the-problem">1. What is the problem?</h2>
    <p>How many terms of
    <math display="inline" xmlns="http://www.w3.org/1998/Math/MathML"><semantics><mrow><msub><mo>∑</mo><mi>k</mi></msub><msup><mi>r</mi><mi>k</mi></msup></mrow><annotation encoding="application/x-tex">\sum_k r^k</annotation></semantics></math>
    give a wanted accuracy?</p>
    <h2 id="why-does-it-matter">2. Why does it matter?</h2>
    <p>Solvers stop too late without such a rule.</p>
    <h2 id="who-did-similar-work">3. Who did similar work?</h2>
    <p>Convergence is known <span class="citation" data-cites="note">(Test
    fixture 2027)</span>.</p>
    <h2 id="what-is-unique-here">4. What is unique here?</h2>
    <p>We give the exact error, which the note lacks.</p>
    <h1 class="unnumbered" id="bibliography">References</h1>
    <div id="refs" class="references csl-bib-body hanging-indent"
    data-entry-spacing="0" role="list">
    <div id="ref-note" class="csl-entry" role="listitem">
    Test fixture. 2027. <span>“A Note on Geometric Sums.”</span>
    </div>
    </div>
    </body>
    </html>
  project/docs/plans/survey.md: |
    # Survey

    ## 1. What is the problem?

    How many terms of $\sum_k r^k$ give a wanted accuracy?

    ## 2. Why does it matter?

    Solvers stop too late without such a rule.

    ## 3. Who did similar work?

    Convergence is known [@note].

    ## 4. What is unique here?

    We give the exact error, which the note lacks.
  project/docs/plans/theory.md: |
    ## Results
    The error is $r^n/(1-r)$.

    ## Derivations
    $(1-r)S_n$ telescopes to $1-r^n$.
  project/draft/.gitignore: &id001 |
    # What LaTeX builds
    /main.pdf
    *.aux
    *.bbl
    *.bcf
    *.blg
    *.fdb_latexmk
    *.fls
    *.log
    *.out
    *.run.xml
    *.synctex.gz
    *.toc
    *Notes.bib
  project/draft/main.tex: |
    % Working notes: derivations, figures and doubts, as they arise. Build with: latexmk -pdf main
    \documentclass[11pt]{article}
    \usepackage[T1]{fontenc}
    \usepackage{lmodern}
    \usepackage[margin=2.5cm]{geometry}
    \usepackage{amsmath,amssymb,amsthm}
    \usepackage{booktabs}
    \usepackage{graphicx}
    \usepackage[numbers,sort&compress]{natbib}
    \usepackage[hidelinks]{hyperref}

    \title{series: working notes}
    \author{}

    \begin{document}
    \maketitle

    \section{Question}

    How fast does a geometric series converge?

    \section{Notes}

    % A figure comes from a committed script, which the audit must be able to find:
    % \begin{figure}
    %   \centering
    %   \includegraphics[width=0.7\linewidth]{figures/gap.pdf} % source: code/topic/plot.py
    %   \caption{What is shown, for which parameters, and what to see in it.}
    % \end{figure}

    \bibliographystyle{unsrtnat}
    \bibliography{../references}
    \end{document}
  project/paper/.gitignore: *id001
  project/paper/key-sentences.md: |
    ## Introduction
    - Series are everywhere.
    - Earlier work gives no rate.
    - We give the exact error.

    ## Related Work
    - Convergence is known.
    - Rates are left open.
    - Solvers guess.

    ## Problem Formulation
    - The ratio $r$ lies between 0 and 1.
    - We sum $n$ terms.
    - We ask for the error.

    ## Theoretical Results
    - The sum telescopes.
    - The error is geometric.
    - The formula is exact.

    ## Experimental Results
    - We use one script.
    - Ten terms leave an error
      below 0.2%.
    - Rounding plays no part.
  project/paper/main.tex: |
    % outline: theory-and-experiment
    % Check with: research-audit --paper --build
    \documentclass[11pt]{article}
    \usepackage[T1]{fontenc}
    \usepackage{lmodern}
    \usepackage[margin=2.5cm]{geometry}
    \usepackage{amsmath,amssymb,amsthm}
    \usepackage{booktabs}
    \usepackage{graphicx}
    \usepackage[numbers,sort&compress]{natbib}
    \usepackage[hidelinks]{hyperref}
    \newtheorem{theorem}{Theorem}
    \newtheorem{lemma}[theorem]{Lemma}
    \newtheorem{proposition}[theorem]{Proposition}
    \newtheorem{corollary}[theorem]{Corollary}

    \title{TODO}
    \author{}

    \begin{document}
    \maketitle

    \begin{abstract}
    To be written last.
    \end{abstract}

    \input{sections/introduction}
    \input{sections/related-work}
    \input{sections/problem-formulation}
    \input{sections/theoretical-results}
    \input{sections/experimental-results}

    \bibliographystyle{unsrtnat}
    \bibliography{../references}

    \appendix
    \input{sections/appendix}
    \end{document}
  project/paper/sections/appendix.tex: |
    \section{Appendix}\label{sec:appendix}
    % Open with an overview of the section, in running text.

    % For each lemma, theorem, proposition:
    %   \subsection{Proof of Lemma~\ref{its-label}}
  project/paper/sections/experimental-results.tex: |
    \section{Experimental Results}\label{sec:experimental-results}
    % Open with an overview of the section, in running text.

    % Then, for each of its sentences in key-sentences.md, in order:
    %   \paragraph{The key sentence.} The text that supports it.
    % Each theorem, proposition, corollary needs a paragraph that names it with \ref,
    % gives the set-up, and interprets the numbers.
  project/paper/sections/introduction.tex: |
    \section{Introduction}
    This section says why the error of a cut-off sum matters, and what we add.

    \paragraph{Series are everywhere.}\label{intro:background}
    Figure~\ref{fig:terms} shows the first terms of one.

    \begin{figure}[h]
      \centering \rule{4cm}{2mm} \rule{2cm}{2mm} \rule{1cm}{2mm}
      \caption{Each term is half the last.}\label{fig:terms}
    \end{figure}

    \paragraph{Earlier work gives no rate.}\label{intro:limits}
    It shows only that the sums settle~\cite{note}.

    \paragraph{We give the exact error.}\label{intro:contributions}
    \begin{itemize}
      \item A formula.
      \item A test of it.
    \end{itemize}
  project/paper/sections/problem-formulation.tex: |
    \section{Problem Formulation}\label{sec:problem-formulation}
    % Open with an overview of the section, in running text.

    % Then, for each of its sentences in key-sentences.md, in order:
    %   \paragraph{The key sentence.} The text that supports it.
  project/paper/sections/related-work.tex: |
    \section{Related Work}
    Earlier work falls into three groups, which we take in turn.

    \subsection{Convergence}
    \paragraph{Convergence is known.} See \citet{note}. We add the error.

    \subsection{Rates}
    \paragraph{Rates are left open.} None is in \cite[p.~1]{note}. We give one.

    \subsection{Practice}
    \paragraph{Solvers guess.} They rely on convergence alone~\cite{note}. We need no guess.
  project/paper/sections/theoretical-results.tex: |
    \section{Theoretical Results}\label{sec:theoretical-results}
    % Open with an overview of the section, in running text.

    % Then, for each of its sentences in key-sentences.md, in order:
    %   \paragraph{The key sentence.} The text that supports it.
    % Give each lemma and each theorem, proposition, corollary a \label.
  project/references.bib: |
    @misc{note, title = {A note on geometric sums}, author = {{Test fixture}}, year = {2027}}
  project/source.txt: *id002
  project/team/README.md: |
    # The team

    How fast does a geometric series converge?

    ## Deliverables

    Each is submitted through its gate, scored by the lead, and signed off by a critic.
    `research-team show NAME` has the details, and `research-team status` brings team/ up to date.

    - **survey** (docs/plans/survey.md): accepted. Signed off by survey-critic-1 and the human.
    - **formulation** (docs/plans/formulation.md): accepted. Signed off by theory-critic-1 and the human.
    - **theory** (docs/plans/theory.md): accepted. Signed off by theory-critic-1.
    - **experiments** (docs/plans/experiments.md): accepted. Signed off by experiment-critic-1.
    - **key-sentences** (paper/key-sentences.md): accepted. Signed off by writing-critic-1 and the human.
    - **introduction** (paper/sections/introduction.tex): accepted. Signed off by writing-critic-1 and the human.
    - **related-work** (paper/sections/related-work.tex): to sign. It meets the rubric; writing-critic is to sign it off.
      - Scores, up to review-8.md: supported 5; symbols 5; difference 5
    - **problem-formulation** (paper/sections/problem-formulation.tex): open. writing is to submit it.
    - **theoretical-results** (paper/sections/theoretical-results.tex): shut. It waits for problem-formulation to be accepted.
    - **experimental-results** (paper/sections/experimental-results.tex): shut. It waits for theoretical-results to be accepted.
    - **appendix** (paper/sections/appendix.tex): shut. It waits for theoretical-results to be accepted.
    - **paper** (paper/main.tex): shut. It waits for related-work, problem-formulation, theoretical-results, experimental-results, appendix to be accepted.

    ## Tasks in hand

    - **T2** for appendix, open (writing): Write the proofs

    ## Roles

    - **lead**: Plans, assigns, owns the rubric and scores. Writes no deliverable.
    - **survey**: Reads the literature, and answers the four questions with checked citations.
    - **theory**: Formulates the problem, then states and proves the results.
    - **experiment**: Tests each result with code and recorded runs.
    - **writing**: Writes the key sentences, then the paper. Says no more than the log supports.
    - **survey-critic**: Looks for earlier work that the survey missed or misread.
    - **theory-critic**: Looks for hidden assumptions, gaps and counterexamples.
    - **experiment-critic**: Reproduces the numbers another way, and looks for leakage and chance.
    - **writing-critic**: Holds each sentence against the accepted theory, experiments and sources.

    <!-- Written by research-team; change it through that command. b9e6c5ca -->
  project/team/assignments.md: |
    # Assignments

    - **T1** for survey, done (survey-1): Read up on geometric sums
      - Last output: Found one note
    - **T2** for appendix, open (writing): Write the proofs

    <!-- Written by research-team; change it through that command. af35f63a -->
  project/team/ledger.json: |
    {
     "format": 1,
     "rubrics": [
      {
       "by": "secdev",
       "why": "The default.",
       "criteria": {
        "supported": {
         "text": "Every statement is right and rests on a derivation, a recorded run or a checked quotation.",
         "threshold": 4,
         "scope": []
        },
        "problem": {
         "text": "The problem is stated so exactly that a solution would be recognised.",
         "threshold": 4,
         "scope": [
          "survey"
         ]
        },
        "importance": {
         "text": "It says who needs the answer, and what they could then do.",
         "threshold": 4,
         "scope": [
          "survey"
         ]
        },
        "prior-work": {
         "text": "The closest work is found and reported fairly, with what it leaves open.",
         "threshold": 4,
         "scope": [
          "survey"
         ]
        },
        "uniqueness": {
         "text": "What is new is named, and none of the cited work already does it.",
         "threshold": 4,
         "scope": [
          "survey"
         ]
        },
        "well-posed": {
         "text": "Setting, assumptions and question are complete, and are those of the survey's problem.",
         "threshold": 4,
         "scope": [
          "formulation",
          "problem-formulation",
          "model"
         ]
        },
        "symbols": {
         "text": "Every symbol is defined before it is used, and keeps one meaning.",
         "threshold": 4,
         "scope": [
          "formulation",
          "theory",
          "sections",
          "paper"
         ]
        },
        "lemma-order": {
         "text": "Lemmas come in the order in which they are needed, and each is needed.",
         "threshold": 4,
         "scope": [
          "theory",
          "theoretical-results",
          "appendix"
         ]
        },
        "checked": {
         "text": "The tests in code/checks/ would fail if a stated result or number were wrong.",
         "threshold": 4,
         "scope": [
          "theory",
          "experiments"
         ]
        },
        "reproducible": {
         "text": "Scripts, data, seeds, sizes and errors are named, so that another could repeat it.",
         "threshold": 4,
         "scope": [
          "experiments",
          "method"
         ]
        },
        "story": {
         "text": "The key sentences alone tell the argument, with no gap and no repetition.",
         "threshold": 4,
         "scope": [
          "key-sentences",
          "paper"
         ]
        },
        "no-jargon": {
         "text": "A researcher from another field can read the introduction, which uses no jargon.",
         "threshold": 4,
         "scope": [
          "introduction"
         ]
        },
        "difference": {
         "text": "Each category ends on how this work differs from it.",
         "threshold": 4,
         "scope": [
          "related-work"
         ]
        },
        "experiment-paragraphs": {
         "text": "Each experiment paragraph gives the result tested, the set-up, and the numbers interpreted.",
         "threshold": 4,
         "scope": [
          "experimental-results",
          "results"
         ]
        }
       },
       "time": "2027-01-08 12:22 UTC"
      }
     ],
     "tasks": [
      {
       "id": "T1",
       "text": "Read up on geometric sums",
       "deliverable": "survey",
       "role": "survey",
       "state": "done",
       "holder": "survey-1",
       "spawned": false,
       "blockers": "",
       "output": "Found one note",
       "verdict": ""
      },
      {
       "id": "T2",
       "text": "Write the proofs",
       "deliverable": "appendix",
       "role": "writing",
       "state": "open",
       "holder": "",
       "spawned": false,
       "blockers": "",
       "output": "",
       "verdict": ""
      }
     ],
     "submissions": [
      {
       "deliverable": "survey",
       "by": "survey-1",
       "hash": "518eb896ae2fa3a1a8f666167f1faf84adf6d1d1ba3a639b8d3b1389b07a5f46",
       "files": {
        "docs/plans/survey.md": "7f189f3297b5",
        "docs/plans/survey.html": "27bbc6083da3",
        "citations/note-d504f06f.yaml": "5ef30fed0499"
       },
       "cards": [
        "citations/note-d504f06f.yaml"
       ],
       "task": "T1",
       "withdrawn": false,
       "time": "2027-01-08 12:22 UTC"
      },
      {
       "deliverable": "survey",
       "by": "survey-1",
       "hash": "f37ec87cbfc582b61e108fa69481759226de9778078f8f15b25934ad07e17463",
       "files": {
        "docs/plans/survey.md": "0945dc0b21b4",
        "docs/plans/survey.html": "dc6af65bfdc8",
        "citations/note-d504f06f.yaml": "5ef30fed0499"
       },
       "cards": [
        "citations/note-d504f06f.yaml"
       ],
       "task": "T1",
       "withdrawn": false,
       "time": "2027-01-08 12:22 UTC"
      },
      {
       "deliverable": "formulation",
       "by": "theory-1",
       "hash": "8dadcb9075703416be4635a2eca4af193f68739607377db049adf27c644da603",
       "files": {
        "docs/plans/formulation.md": "61d74a8e0a6e"
       },
       "cards": [],
       "task": "",
       "withdrawn": false,
       "time": "2027-01-08 12:22 UTC"
      },
      {
       "deliverable": "theory",
       "by": "theory-1",
       "hash": "08f4d13877530e71e90af78d5a684ef14192619a408e476a1bdf4966b6bbbf3a",
       "files": {
        "docs/plans/theory.md": "60fd99ae3acd",
        "code/checks/test_theory.py": "aa21b8548d12"
       },
       "cards": [],
       "task": "",
       "withdrawn": false,
       "time": "2027-01-08 12:22 UTC"
      },
      {
       "deliverable": "experiments",
       "by": "experiment-1",
       "hash": "7aeb7066e8c511fc06ac0f915dac97af70c55bfec5cbeaad293f866a23c77bd4",
       "files": {
        "docs/plans/experiments.md": "db64cb93896b",
        "code/checks/test_experiments.py": "7b82d634708c",
        "code/series/error.py": "961d67b5e50c"
       },
       "cards": [],
       "task": "",
       "withdrawn": false,
       "time": "2027-01-08 12:22 UTC"
      },
      {
       "deliverable": "key-sentences",
       "by": "writing-1",
       "hash": "0fd2bafd2bec545061653dfbac838b55b8b0de2bf530fe6ea23e221af182cb95",
       "files": {
        "paper/key-sentences.md": "8e9846ab6b47"
       },
       "cards": [],
       "task": "",
       "withdrawn": false,
       "time": "2027-01-08 12:23 UTC"
      },
      {
       "deliverable": "introduction",
       "by": "writing-1",
       "hash": "b92ff4cfeafbd80b83a4256800de11fa94207578374de2730441cb7273745544",
       "files": {
        "paper/sections/introduction.tex": "45b644722b82",
        "citations/note-d504f06f.yaml": "5ef30fed0499"
       },
       "cards": [
        "citations/note-d504f06f.yaml"
       ],
       "task": "",
       "withdrawn": false,
       "time": "2027-01-08 12:23 UTC"
      },
      {
       "deliverable": "related-work",
       "by": "writing-1",
       "hash": "b38a21e7f516fc5237b6d980e6b767a5a8028dc9c99f942de19e1d9c8e52623c",
       "files": {
        "paper/sections/related-work.tex": "f89fa9eb8212",
        "citations/note-d504f06f.yaml": "5ef30fed0499"
       },
       "cards": [
        "citations/note-d504f06f.yaml"
       ],
       "task": "",
       "withdrawn": false,
       "time": "2027-01-08 12:23 UTC"
      }
     ],
     "reviews": [
      {
       "round": 1,
       "deliverable": "survey",
       "by": "lead",
       "hash": "518eb896ae2fa3a1a8f666167f1faf84adf6d1d1ba3a639b8d3b1389b07a5f46",
       "submissions": 1,
       "rubric": 1,
       "scores": {
        "supported": 5,
        "problem": 5,
        "importance": 5,
        "prior-work": 5,
        "uniqueness": 2
       },
       "time": "2027-01-08 12:22 UTC"
      },
      {
       "round": 2,
       "deliverable": "survey",
       "by": "lead",
       "hash": "f37ec87cbfc582b61e108fa69481759226de9778078f8f15b25934ad07e17463",
       "submissions": 2,
       "rubric": 1,
       "scores": {
        "supported": 5,
        "problem": 5,
        "importance": 5,
        "prior-work": 5,
        "uniqueness": 5
       },
       "time": "2027-01-08 12:22 UTC"
      },
      {
       "round": 3,
       "deliverable": "formulation",
       "by": "lead",
       "hash": "8dadcb9075703416be4635a2eca4af193f68739607377db049adf27c644da603",
       "submissions": 1,
       "rubric": 1,
       "scores": {
        "supported": 5,
        "well-posed": 5,
        "symbols": 5
       },
       "time": "2027-01-08 12:22 UTC"
      },
      {
       "round": 4,
       "deliverable": "theory",
       "by": "lead",
       "hash": "08f4d13877530e71e90af78d5a684ef14192619a408e476a1bdf4966b6bbbf3a",
       "submissions": 1,
       "rubric": 1,
       "scores": {
        "supported": 5,
        "symbols": 5,
        "lemma-order": 5,
        "checked": 5
       },
       "time": "2027-01-08 12:22 UTC"
      },
      {
       "round": 5,
       "deliverable": "experiments",
       "by": "lead",
       "hash": "7aeb7066e8c511fc06ac0f915dac97af70c55bfec5cbeaad293f866a23c77bd4",
       "submissions": 1,
       "rubric": 1,
       "scores": {
        "supported": 5,
        "checked": 5,
        "reproducible": 5
       },
       "time": "2027-01-08 12:23 UTC"
      },
      {
       "round": 6,
       "deliverable": "key-sentences",
       "by": "lead",
       "hash": "0fd2bafd2bec545061653dfbac838b55b8b0de2bf530fe6ea23e221af182cb95",
       "submissions": 1,
       "rubric": 1,
       "scores": {
        "supported": 5,
        "story": 5
       },
       "time": "2027-01-08 12:23 UTC"
      },
      {
       "round": 7,
       "deliverable": "introduction",
       "by": "lead",
       "hash": "b92ff4cfeafbd80b83a4256800de11fa94207578374de2730441cb7273745544",
       "submissions": 1,
       "rubric": 1,
       "scores": {
        "supported": 5,
        "symbols": 5,
        "no-jargon": 5
       },
       "time": "2027-01-08 12:23 UTC"
      },
      {
       "round": 8,
       "deliverable": "related-work",
       "by": "lead",
       "hash": "b38a21e7f516fc5237b6d980e6b767a5a8028dc9c99f942de19e1d9c8e52623c",
       "submissions": 1,
       "rubric": 1,
       "scores": {
        "supported": 5,
        "symbols": 5,
        "difference": 5
       },
       "time": "2027-01-08 12:23 UTC"
      }
     ],
     "requests": [
      {
       "id": "R1",
       "deliverable": "survey",
       "by": "lead",
       "text": "Say how that differs.",
       "criterion": "uniqueness",
       "round": 1,
       "closed_by": "lead"
      }
     ],
     "signatures": [
      {
       "deliverable": "survey",
       "by": "survey-critic-1",
       "hash": "f37ec87cbfc582b61e108fa69481759226de9778078f8f15b25934ad07e17463",
       "note": "I derived it again.",
       "time": "2027-01-08 12:22 UTC"
      },
      {
       "deliverable": "formulation",
       "by": "theory-critic-1",
       "hash": "8dadcb9075703416be4635a2eca4af193f68739607377db049adf27c644da603",
       "note": "I derived it again.",
       "time": "2027-01-08 12:22 UTC"
      },
      {
       "deliverable": "theory",
       "by": "theory-critic-1",
       "hash": "08f4d13877530e71e90af78d5a684ef14192619a408e476a1bdf4966b6bbbf3a",
       "note": "I derived it again.",
       "time": "2027-01-08 12:22 UTC"
      },
      {
       "deliverable": "experiments",
       "by": "experiment-critic-1",
       "hash": "7aeb7066e8c511fc06ac0f915dac97af70c55bfec5cbeaad293f866a23c77bd4",
       "note": "I derived it again.",
       "time": "2027-01-08 12:23 UTC"
      },
      {
       "deliverable": "key-sentences",
       "by": "writing-critic-1",
       "hash": "0fd2bafd2bec545061653dfbac838b55b8b0de2bf530fe6ea23e221af182cb95",
       "note": "I derived it again.",
       "time": "2027-01-08 12:23 UTC"
      },
      {
       "deliverable": "introduction",
       "by": "writing-critic-1",
       "hash": "b92ff4cfeafbd80b83a4256800de11fa94207578374de2730441cb7273745544",
       "note": "I derived it again.",
       "time": "2027-01-08 12:23 UTC"
      }
     ]
    }
  project/team/review-1.md: |
    # Round 1: survey

    Scored by lead, 2027-01-08 12:22 UTC, at hash 518eb896ae2f, under rubric version 1.

    | Criterion | Score | Threshold | Trend |
    |---|---|---|---|
    | supported | 5 | 4 | 5 |
    | problem | 5 | 4 | 5 |
    | importance | 5 | 4 | 5 |
    | prior-work | 5 | 4 | 5 |
    | uniqueness | 2 | 4 | 2 |

    ## Requests

    - **R1** from lead on uniqueness, closed by lead: Say how that differs.

    <!-- Written by research-team; change it through that command. 6aa032b4 -->
  project/team/review-2.md: |
    # Round 2: survey

    Scored by lead, 2027-01-08 12:22 UTC, at hash f37ec87cbfc5, under rubric version 1.

    | Criterion | Score | Threshold | Trend |
    |---|---|---|---|
    | supported | 5 | 4 | 5 → 5 |
    | problem | 5 | 4 | 5 → 5 |
    | importance | 5 | 4 | 5 → 5 |
    | prior-work | 5 | 4 | 5 → 5 |
    | uniqueness | 5 | 4 | 2 → 5 |

    ## Requests

    None.

    Signed off by survey-critic-1, 2027-01-08 12:22 UTC: I derived it again.

    <!-- Written by research-team; change it through that command. a8539981 -->
  project/team/review-3.md: |
    # Round 3: formulation

    Scored by lead, 2027-01-08 12:22 UTC, at hash 8dadcb907570, under rubric version 1.

    | Criterion | Score | Threshold | Trend |
    |---|---|---|---|
    | supported | 5 | 4 | 5 |
    | well-posed | 5 | 4 | 5 |
    | symbols | 5 | 4 | 5 |

    ## Requests

    None.

    Signed off by theory-critic-1, 2027-01-08 12:22 UTC: I derived it again.

    <!-- Written by research-team; change it through that command. e4dedd6f -->
  project/team/review-4.md: |
    # Round 4: theory

    Scored by lead, 2027-01-08 12:22 UTC, at hash 08f4d1387753, under rubric version 1.

    | Criterion | Score | Threshold | Trend |
    |---|---|---|---|
    | supported | 5 | 4 | 5 |
    | symbols | 5 | 4 | 5 |
    | lemma-order | 5 | 4 | 5 |
    | checked | 5 | 4 | 5 |

    ## Requests

    None.

    Signed off by theory-critic-1, 2027-01-08 12:22 UTC: I derived it again.

    <!-- Written by research-team; change it through that command. 0e135fca -->
  project/team/review-5.md: |
    # Round 5: experiments

    Scored by lead, 2027-01-08 12:23 UTC, at hash 7aeb7066e8c5, under rubric version 1.

    | Criterion | Score | Threshold | Trend |
    |---|---|---|---|
    | supported | 5 | 4 | 5 |
    | checked | 5 | 4 | 5 |
    | reproducible | 5 | 4 | 5 |

    ## Requests

    None.

    Signed off by experiment-critic-1, 2027-01-08 12:23 UTC: I derived it again.

    <!-- Written by research-team; change it through that command. fa3cf05d -->
  project/team/review-6.md: |
    # Round 6: key-sentences

    Scored by lead, 2027-01-08 12:23 UTC, at hash 0fd2bafd2bec, under rubric version 1.

    | Criterion | Score | Threshold | Trend |
    |---|---|---|---|
    | supported | 5 | 4 | 5 |
    | story | 5 | 4 | 5 |

    ## Requests

    None.

    Signed off by writing-critic-1, 2027-01-08 12:23 UTC: I derived it again.

    <!-- Written by research-team; change it through that command. 92869eb4 -->
  project/team/review-7.md: |
    # Round 7: introduction

    Scored by lead, 2027-01-08 12:23 UTC, at hash b92ff4cfeafb, under rubric version 1.

    | Criterion | Score | Threshold | Trend |
    |---|---|---|---|
    | supported | 5 | 4 | 5 |
    | symbols | 5 | 4 | 5 |
    | no-jargon | 5 | 4 | 5 |

    ## Requests

    None.

    Signed off by writing-critic-1, 2027-01-08 12:23 UTC: I derived it again.

    <!-- Written by research-team; change it through that command. 2006fa2f -->
  project/team/review-8.md: |
    # Round 8: related-work

    Scored by lead, 2027-01-08 12:23 UTC, at hash b38a21e7f516, under rubric version 1.

    | Criterion | Score | Threshold | Trend |
    |---|---|---|---|
    | supported | 5 | 4 | 5 |
    | symbols | 5 | 4 | 5 |
    | difference | 5 | 4 | 5 |

    ## Requests

    None.

    <!-- Written by research-team; change it through that command. 0ccae7dc -->
  project/team/rubric.md: |
    # Rubric, version 1

    5: holds throughout. 4: holds but for slips that mislead nobody. 3: fails in a place that matters.
    2: fails in many. 1: not attempted, or wrong at the root.

    - **supported**, at least 4, for all: Every statement is right and rests on a derivation, a recorded run or a checked quotation.
    - **problem**, at least 4, for survey: The problem is stated so exactly that a solution would be recognised.
    - **importance**, at least 4, for survey: It says who needs the answer, and what they could then do.
    - **prior-work**, at least 4, for survey: The closest work is found and reported fairly, with what it leaves open.
    - **uniqueness**, at least 4, for survey: What is new is named, and none of the cited work already does it.
    - **well-posed**, at least 4, for formulation, problem-formulation, model: Setting, assumptions and question are complete, and are those of the survey's problem.
    - **symbols**, at least 4, for formulation, theory, sections, paper: Every symbol is defined before it is used, and keeps one meaning.
    - **lemma-order**, at least 4, for theory, theoretical-results, appendix: Lemmas come in the order in which they are needed, and each is needed.
    - **checked**, at least 4, for theory, experiments: The tests in code/checks/ would fail if a stated result or number were wrong.
    - **reproducible**, at least 4, for experiments, method: Scripts, data, seeds, sizes and errors are named, so that another could repeat it.
    - **story**, at least 4, for key-sentences, paper: The key sentences alone tell the argument, with no gap and no repetition.
    - **no-jargon**, at least 4, for introduction: A researcher from another field can read the introduction, which uses no jargon.
    - **difference**, at least 4, for related-work: Each category ends on how this work differs from it.
    - **experiment-paragraphs**, at least 4, for experimental-results, results: Each experiment paragraph gives the result tested, the set-up, and the numbers interpreted.

    ## Versions

    1. 2027-01-08 12:22 UTC, secdev: The default.

    <!-- Written by research-team; change it through that command. 38d45f7c -->
  project/team/teammate-survey-1.md: |
    # survey-1

    ## T1 for survey: done

    - **Task:** Read up on geometric sums
    - **Blockers:** none
    - **Last output:** Found one note

    <!-- Written by research-team; change it through that command. 76c19ad6 -->
  state/secdev/projects/@@STATE_NAME@@/channel/confirmed.json: |
    {
     "version": 1,
     "wanted": "ising",
     "server": "@@MATTERMOST_URL@@",
     "team": "",
     "id": "66e2496391bd7327ad2d9ec30a",
     "name": "lab/ising"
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
     "token": "ec3782c555eca22a",
     "agreed": {},
     "arrived": {},
     "standing": {
      "branch": "main",
      "agent_branch": "main",
      "state": "empty"
     },
     "stash": false,
     "error": "",
     "setup": "a35801e7199eeffe",
     "host_stamp": "188063289b964414",
     "private_stamp": "fb36539702e428c9",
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
     "shown": {},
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
       1799410973272864516,
       [],
       [
        ".pytest_cache",
        ".record",
        "citations",
        "code",
        "data",
        "docs",
        "draft",
        "paper",
        "team"
       ]
      ],
      ".pytest_cache/": [
       1799410973272864516,
       [],
       [
        "v"
       ]
      ],
      ".record/": [
       1799410937963492873,
       [],
       [
        "local"
       ]
      ],
      "citations/": [
       1799410942572973186,
       [],
       []
      ],
      "code/": [
       1799410969903812179,
       [],
       [
        "checks",
        "series"
       ]
      ],
      "data/": [
       1799410942444973185,
       [],
       [
        "literature"
       ]
      ],
      "docs/": [
       1799410941357640013,
       [],
       [
        "plans"
       ]
      ],
      "draft/": [
       1799410937967556072,
       [],
       []
      ],
      "paper/": [
       1799410986593569724,
       [],
       [
        "sections"
       ]
      ],
      "team/": [
       1799411012874262500,
       [],
       []
      ],
      ".pytest_cache/v/": [
       1799410973272864516,
       [],
       [
        "cache"
       ]
      ],
      ".record/local/": [
       1799411013950431758,
       [],
       []
      ],
      "code/checks/": [
       1799410977087175189,
       [],
       []
      ],
      "code/series/": [
       1799410961072243403,
       [],
       []
      ],
      "data/literature/": [
       1799410942468973185,
       [],
       []
      ],
      "docs/plans/": [
       1799410977078910352,
       [],
       []
      ],
      "paper/sections/": [
       1799410986599969078,
       [],
       []
      ],
      ".pytest_cache/v/cache/": [
       1799410973272864516,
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
     "time": 1799411016.4168284
    }
  state/secdev/projects/@@STATE_NAME@@/notices/notices.json: |
    {
     "version": 1,
     "notices": [
      {
       "serial": 1799410960894373203,
       "text": "The human has answered with `secdev approve`. Run `research-team status`, and go on.",
       "agent": "lead"
      },
      {
       "serial": 1799410969719555409,
       "text": "The human has answered with `secdev approve`. Run `research-team status`, and go on.",
       "agent": "lead"
      },
      {
       "serial": 1799410995759402223,
       "text": "The human has answered with `secdev approve`. Run `research-team status`, and go on.",
       "agent": "lead"
      },
      {
       "serial": 1799411005207608491,
       "text": "The human has answered with `secdev approve`. Run `research-team status`, and go on.",
       "agent": "lead"
      }
     ],
     "awaited": {
      "channel": {}
     }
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
  state/secdev/projects/@@STATE_NAME@@/plan/v1/versions/20270108T122217.889720Z_a9dfcb833df8b05f_PLAN.md: *id003
  state/secdev/projects/@@STATE_NAME@@/plan/v1/versions/20270108T122217.905946Z_77a42246e6697af4_HANDOFF.md: *id004
  state/secdev/projects/@@STATE_NAME@@/plan/v1/versions/20270108T122217.918258Z_8b148132c0c2919e_ROLES.md: |
    ---
    format: 1
    outline: theory-and-experiment # or numerical-physics, or the name of your own file in .plan/
    sign_off: [] # phases or sections that also need your `secdev approve`, such as [survey, paper]
    max_teammates: 4 # at one time
    teammate_turns: 2 # what each takes from the turns of a lead that runs under --max-turns
    max_rounds: 6 # of review, for one deliverable
    flat_rounds: 2 # so many rounds without a better score end its loop

    models:
      strong: {cli: claude, model: opus}
      cheap: {cli: claude, model: sonnet}

    roles:
      lead:
        model: strong
        does: Plans, assigns, owns the rubric and scores. Writes no deliverable.
      survey:
        model: cheap
        does: Reads the literature, and answers the four questions with checked citations.
      theory:
        model: cheap
        does: Formulates the problem, then states and proves the results.
      experiment:
        model: cheap
        does: Tests each result with code and recorded runs.
      writing:
        model: cheap
        does: Writes the key sentences, then the paper. Says no more than the log supports.
      survey-critic:
        model: cheap
        critic_of: survey
        does: Looks for earlier work that the survey missed or misread.
      theory-critic:
        model: cheap
        critic_of: theory
        does: Looks for hidden assumptions, gaps and counterexamples.
      experiment-critic:
        model: cheap
        critic_of: experiment
        does: Reproduces the numbers another way, and looks for leakage and chance.
      writing-critic:
        model: cheap
        critic_of: writing
        does: Holds each sentence against the accepted theory, experiments and sources.

    phases:
      survey:
        by: [survey]
        files: [docs/plans/survey.md, docs/plans/survey.html]
        headings:
          - What is the problem?
          - Why does it matter?
          - Who did similar work?
          - What is unique here?
        cites: true
        build:
          - >-
            pandoc docs/plans/survey.md --output docs/plans/survey.html --sandbox --standalone --mathml
            --from markdown-raw_html-raw_attribute --metadata pagetitle=Survey
            --citeproc --bibliography references.bib --metadata reference-section-title=References
      formulation:
        by: [theory]
        after: [survey]
        files: [docs/plans/formulation.md]
        headings: [Setting, Assumptions, Question]
      theory:
        by: [theory]
        after: [formulation]
        files: [docs/plans/theory.md, code/checks/test_theory.py]
        headings: [Results, Derivations]
        gate: [python -m pytest -q -o pythonpath=code code/checks/test_theory.py]
      experiments:
        by: [experiment]
        after: [theory]
        files: [docs/plans/experiments.md, code/checks/test_experiments.py]
        headings: [Set-up, Results, Interpretation]
        gate: [python -m pytest -q -o pythonpath=code code/checks/test_experiments.py]
      key-sentences:
        by: [writing]
        after: [survey, experiments]
        kind: key-sentences
      sections:
        by: [writing]
        after: [key-sentences]
        kind: sections
      paper:
        by: [writing]
        after: [sections]
        files: [paper/main.tex, references.bib]
        gate: [research-audit --paper --build, "! grep 'Reference .* undefined' paper/main.log"]
    ---

    # Roles

    The header above is the team's roster and its order of work. `research-team` enforces it, and only
    the human changes it: `secdev plan edit roles`.

    An agent has the longest role that its name starts with, so `theory-2` is a theorist and
    `theory-critic-1` is that role's critic. To add a role, add an entry under `roles`, and name it in
    the `by` of a phase or give it a `critic_of`.
  state/secdev/projects/@@STATE_NAME@@/plan/v1/versions/20270108T122217.928834Z_ea6b0975c0845dd0_CONTRACT.md: *id005
  state/secdev/projects/@@STATE_NAME@@/plan/v1/versions/20270108T122218.558019Z_5689f0e909d4e238_ROLES.md: *id006
  state/secdev/projects/@@STATE_NAME@@/project.json: |
    {
     "version": 1,
     "root": "@@DIRECTORY@@/project"
    }
databases:
  state/secdev/projects/@@STATE_NAME@@/channel/record.sqlite: |
    BEGIN TRANSACTION;
    CREATE TABLE channels (
        id TEXT PRIMARY KEY,
        floor_at INTEGER NOT NULL,          -- what was posted up to the confirmation is not for us
        cursor_at INTEGER NOT NULL,
        trouble TEXT NOT NULL DEFAULT ''    -- why the last exchange failed
    );
    INSERT INTO "channels" VALUES('66e2496391bd7327ad2d9ec30a',0,0,'');
    CREATE TABLE posts (
        id TEXT PRIMARY KEY,
        channel TEXT NOT NULL,
        report INTEGER NOT NULL,
        part INTEGER NOT NULL,
        create_at INTEGER NOT NULL
    );
    CREATE TABLE questions (
        report INTEGER PRIMARY KEY,
        agent TEXT NOT NULL,
        question TEXT NOT NULL,
        fallback TEXT NOT NULL,
        deadline REAL NOT NULL,
        state TEXT NOT NULL DEFAULT 'open', -- open, answered, default
        answer TEXT,                        -- the source of the reply
        woken INTEGER NOT NULL DEFAULT 0,
        told INTEGER NOT NULL DEFAULT 0     -- the agent has printed and logged the outcome
    );
    CREATE TABLE readers (
        agent TEXT PRIMARY KEY,
        read INTEGER NOT NULL DEFAULT 0,    -- both are numbers of replies
        woken INTEGER NOT NULL DEFAULT 0
    );
    CREATE TABLE replies (
        number INTEGER PRIMARY KEY,
        source TEXT NOT NULL,               -- the post's id, or a random one from the inbox
        channel TEXT NOT NULL,              -- empty for the inbox
        edit_at INTEGER NOT NULL,
        deleted INTEGER NOT NULL,
        time REAL NOT NULL,
        author TEXT NOT NULL,
        about INTEGER,                      -- the report in whose thread it stands
        text TEXT NOT NULL
    );
    CREATE TABLE reports (
        number INTEGER PRIMARY KEY,
        key TEXT NOT NULL UNIQUE,           -- random; marks its posts and names its folder of files
        time REAL NOT NULL,
        agent TEXT NOT NULL,
        kind TEXT NOT NULL,                 -- report, question, call (for a human), note (ours)
        parent INTEGER,                     -- the question that a note is about
        state TEXT NOT NULL,                -- local, queued, sent, refused (by the server)
        seen INTEGER NOT NULL DEFAULT 0,    -- shown by `secdev inbox`
        unreceipted TEXT,                   -- a digest of the content, until the sender has its receipt
        bytes INTEGER NOT NULL,             -- of the files; 0 once they are deleted
        files TEXT NOT NULL,                -- a JSON list of names
        remark TEXT NOT NULL DEFAULT '',
        text TEXT NOT NULL
    );
    CREATE INDEX reports_by_state ON reports (state, seen);
    CREATE INDEX reports_by_time ON reports (time);
    CREATE INDEX reports_unreceipted ON reports (unreceipted) WHERE unreceipted IS NOT NULL;
    CREATE INDEX reports_with_files ON reports (bytes) WHERE bytes > 0;
    CREATE INDEX replies_by_source ON replies (source, number);
    CREATE INDEX posts_by_report ON posts (report);
    COMMIT;
    PRAGMA user_version = 1;
symlinks:
  project/CONTRACT.md: .plan/CONTRACT.md
  project/HANDOFF.md: .plan/HANDOFF.md
  project/PLAN.md: .plan/PLAN.md
  project/ROLES.md: .plan/ROLES.md
modes:
  project/.plan/.gitignore: '444'
  project/.plan/.sealed: '444'
  project/.plan/CONTRACT.md: '444'
  project/.plan/HANDOFF.md: '444'
  project/.plan/PLAN.md: '444'
  project/.plan/ROLES.md: '444'
  project/.plan/approvals/formulation-8dadcb9075703416.json: '444'
  project/.plan/approvals/introduction-b92ff4cfeafbd80b.json: '444'
  project/.plan/approvals/key-sentences-0fd2bafd2bec5450.json: '444'
  project/.plan/approvals/survey-f37ec87cbfc582b6.json: '444'
  project/team/README.md: '444'
  project/team/assignments.md: '444'
  project/team/ledger.json: '444'
  project/team/review-1.md: '444'
  project/team/review-2.md: '444'
  project/team/review-3.md: '444'
  project/team/review-4.md: '444'
  project/team/review-5.md: '444'
  project/team/review-6.md: '444'
  project/team/review-7.md: '444'
  project/team/review-8.md: '444'
  project/team/rubric.md: '444'
  project/team/teammate-survey-1.md: '444'
  state/secdev/projects/@@STATE_NAME@@/git/private/hooks/post-commit: '755'
  state/secdev/projects/@@STATE_NAME@@/git/private/hooks/pre-commit: '755'
git_objects:
  project/.git: {}
  state/secdev/projects/@@STATE_NAME@@/git/private: {}
empty_directories:
- project/.git/branches
- project/.git/refs/heads
- project/.git/refs/tags
- state/secdev/credentials
- state/secdev/projects/@@STATE_NAME@@/git/nothing
- state/secdev/projects/@@STATE_NAME@@/git/private/refs/heads
- state/secdev/projects/@@STATE_NAME@@/git/private/refs/tags
