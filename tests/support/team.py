"""Scripted agents, for unit and system tests alike. tests/data/team/ holds what they write."""

import json
from pathlib import Path

DATA_DIRECTORY = Path(__file__).parents[1] / "data/team"
ROLES = ".plan/ROLES.md"

REQUEST_FLAGS = ("--request", "uniqueness=Say what is new, in the last answer.")
TOPIC = "How fast does a geometric series converge?"
QUOTE = "The partial sums of a geometric series converge whenever the ratio is below one in size."
AUTHORS = {"survey": "survey", "formulation": "theory", "theory": "theory"}
AUTHORS["experiments"] = "experiment"
SECTIONS = [
    *("introduction", "related-work", "problem-formulation"),
    *("theoretical-results", "experimental-results", "appendix"),
]
BEFORE_WRITING = list(AUTHORS)
ALL_DELIVERABLES = [*BEFORE_WRITING, "key-sentences", *SECTIONS, "paper"]


def get_author_role(name):
    return AUTHORS.get(name, "writing")


class TeamFixture:
    """`call(agent, helper, *arguments, status=0)` runs a `research-` helper under that name."""

    def __init__(self, root, call):
        self.root, self.call = Path(root), call

    def __call__(self, agent, *arguments, status=0):
        completed_process = self.call(agent, "team", *arguments, status=status)
        return completed_process.stdout + completed_process.stderr

    def copy_files(self, *names):
        for name in names:
            source = next(DATA_DIRECTORY.glob(f"{name}*"))  # tests for the project end in .txt here
            (self.root / name).parent.mkdir(parents=True, exist_ok=True)
            (self.root / name).write_bytes(source.read_bytes())

    def edit_file(self, name, old, new):
        text = (self.root / name).read_text()
        assert old in text
        (self.root / name).write_text(text.replace(old, new, 1))

    def get_deliverable(self, name):
        return json.loads(self("lead", "show", name, "--json"))

    def get_state(self, name):
        return self.get_deliverable(name)["state"]

    def get_states(self):
        deliverables = json.loads(self("lead", "status", "--json"))["deliverables"]
        return {deliverable["name"]: deliverable["state"] for deliverable in deliverables}

    def write_deliverable(self, name):
        if name == "survey":
            self.copy_files("references.bib", "docs/plans/survey.md", "source.txt")
            card = ["--quote", QUOTE, "--kind", "theorem", "--scope", "real ratios"]
            self.call("survey", "cite", "add", "note", "--source", "source.txt", *card)
        elif name in AUTHORS:
            self.copy_files(f"docs/plans/{name}.md", "code/series/error.py")
            self.copy_files(*[f"code/checks/test_{name}.py"] * (name != "formulation"))
        elif name == "key-sentences":
            self("writing", "template")
            self.copy_files("paper/key-sentences.md")
        elif name in SECTIONS:
            self.copy_files(f"paper/sections/{name}.tex")
        else:
            abstract = "We give the exact error of a cut-off geometric series, and test it."
            self.edit_file("paper/main.tex", "To be written last.", abstract)
            self.edit_file("paper/main.tex", "TODO", "The error of a cut-off series")

    def submit_deliverable(self, name, **options):
        return self(f"{get_author_role(name)}-1", "submit", name, **options)

    def score_deliverable(self, name, *flags, agent="lead", status=0, details=None, **scores):
        details = details or self.get_deliverable(name)
        score_arguments = [f"{key}={scores.get(key, 5)}" for key in details["criteria"]]
        flags = ("--hash", details["hash"], "--score", *score_arguments, *flags)
        return self(agent, "review", name, *flags, status=status)

    def sign_deliverable(self, name, agent=None, status=0, details=None):
        details = details or self.get_deliverable(name)
        flags = ["--hash", details["hash"], "--note", "I derived it again."]
        flags += ["--supports", *details["cards"]] if details["cards"] else []
        return self(
            agent or f"{get_author_role(name)}-critic-1", "sign", name, *flags, status=status
        )

    def resubmit_and_accept(self, *names):
        for name in names:
            self.submit_deliverable(name)
            details = self.get_deliverable(name)
            self.score_deliverable(name, details=details)
            self.sign_deliverable(name, details=details)

    def write_and_accept(self, *names):
        for name in names:
            self.write_deliverable(name)
            self.resubmit_and_accept(name)


def read_page(team, name):
    return (team.root / "team" / name).read_text()


def revise_survey(team, **scores):
    team.edit_file("docs/plans/survey.md", "the exact", "the exact, exact")
    team.submit_deliverable("survey")
    return team.score_deliverable("survey", *REQUEST_FLAGS, **scores)
