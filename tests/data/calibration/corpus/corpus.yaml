# Invented abstracts, written and labelled by a model, for testing only.
version: 1
pairs:
  phases: {sound: phases-sound.md, flawed: phases-flawed.md, flaw: leakage}
  dopants: {sound: dopants-sound.md, flawed: dopants-flawed.md, flaw: multiple-testing}
  integrator: {sound: integrator-sound.md, flawed: integrator-flawed.md, flaw: false-novelty}
  films: {sound: films-sound.md, flawed: films-flawed.md, flaw: citation-misuse}
  spectra: {sound: spectra-sound.md, flawed: spectra-flawed.md, flaw: irreproducibility}
  neurons: {sound: neurons-sound.md, flawed: neurons-flawed.md, flaw: circular-design}
  gap: {sound: gap-sound.md, flawed: gap-flawed.md, flaw: overclaimed-scope}
