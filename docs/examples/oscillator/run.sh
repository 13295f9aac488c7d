#!/bin/sh
# A small study from start to end, in the steps that an agent would take. Run it inside newton.
set -eu

research-init --contract guided-researcher --label oscillator --yes
git add --all
git diff --cached --quiet || git commit --quiet --message "Start the study"

research-run "Ground-state energies" --timeout 5m -- python code/oscillator/energies.py
research-run "Figure" -- python code/oscillator/plot.py
research-value strong-energy data/oscillator/energies.csv --key 'basis[-1]' --format .6f
research-log "Two methods agree" \
    --goal "Is the ground-state energy right to six digits?" \
    --method "code/oscillator/energies.py: harmonic basis against finite differences" \
    --outcome "They agree for all 51 couplings; see paper/figures/energy.pdf" \
    --claim "E0(g) is known to six digits for g from 0 to 1" \
    --grade verified --evidence data/oscillator/energies.csv

latexmk -pdf -cd -silent paper/main.tex >/dev/null
git add --all
git commit --quiet --message "Compute the energies and write them up"
research-reproduce
research-audit

echo "The paper is ready: $PWD/paper/main.pdf"
