# The first version of every team's rubric. `scope` names phases or sections; without it, all.
supported:
  threshold: 4
  text: Every statement is right and rests on a derivation, a recorded run or a checked quotation.
problem:
  scope: [survey]
  threshold: 4
  text: The problem is stated so exactly that a solution would be recognised.
importance:
  scope: [survey]
  threshold: 4
  text: It says who needs the answer, and what they could then do.
prior-work:
  scope: [survey]
  threshold: 4
  text: The closest work is found and reported fairly, with what it leaves open.
uniqueness:
  scope: [survey]
  threshold: 4
  text: What is new is named, and none of the cited work already does it.
well-posed:
  scope: [formulation, problem-formulation, model]
  threshold: 4
  text: Setting, assumptions and question are complete, and are those of the survey's problem.
symbols:
  scope: [formulation, theory, sections, paper]
  threshold: 4
  text: Every symbol is defined before it is used, and keeps one meaning.
lemma-order:
  scope: [theory, theoretical-results, appendix]
  threshold: 4
  text: Lemmas come in the order in which they are needed, and each is needed.
checked:
  scope: [theory, experiments]
  threshold: 4
  text: The tests in code/checks/ would fail if a stated result or number were wrong.
reproducible:
  scope: [experiments, method]
  threshold: 4
  text: Scripts, data, seeds, sizes and errors are named, so that another could repeat it.
story:
  scope: [key-sentences, paper]
  threshold: 4
  text: The key sentences alone tell the argument, with no gap and no repetition.
no-jargon:
  scope: [introduction]
  threshold: 4
  text: A researcher from another field can read the introduction, which uses no jargon.
difference:
  scope: [related-work]
  threshold: 4
  text: Each category ends on how this work differs from it.
experiment-paragraphs:
  scope: [experimental-results, results]
  threshold: 4
  text: Each experiment paragraph gives the result tested, the set-up, and the numbers interpreted.
