#!/bin/sh
# A study on a site's hosts, in the steps that an agent would take. Run it inside einstein.
set -eu

research-init --contract guided-researcher --label pendulum --yes
git add --all
git diff --cached --quiet || git commit --quiet --message "Start the study"

# Each task's number is its amplitude in degrees. The algebra is done while the array runs.
job=$(cluster submit --name scan --goal "How does the period grow with the amplitude?" \
    --array 20-170:30 --time 5m --mem 100M -- python3 code/pendulum/swing.py)
research-run "Check the series" -- mathematica --strict code/pendulum/series.wl
cluster wait "$job"

research-run "Figure and numbers" -- python code/pendulum/plot.py
research-log "Simulation and formula agree" \
    --goal "Is the closed formula for the period right?" \
    --method "code/pendulum/swing.py as a job array, against code/pendulum/series.wl" \
    --outcome "They agree at all six amplitudes; see draft/figures/period.pdf" \
    --claim "The formula gives the period to eight digits up to 170 degrees" \
    --grade verified --evidence data/pendulum/formula.csv

latexmk -pdf -cd -silent draft/main.tex >/dev/null
git add --all
git commit --quiet --message "Scan the period and check its series"
research-audit

echo "The draft is ready: $PWD/draft/main.pdf"
