from secdev.cli.clean import clean


def test_deleting_the_home_keeps_the_job_index(project):
    for name in (".secdev/jobs/index", ".secdev/agents/claude/status", ".venv/package"):
        (project.home / name).parent.mkdir(parents=True)
        (project.home / name).touch()
    clean(project.root, home=True, yes=True)
    paths = {str(path.relative_to(project.home)) for path in project.home.rglob("*")}
    assert paths == {".secdev", ".secdev/jobs", ".secdev/jobs/index"}
