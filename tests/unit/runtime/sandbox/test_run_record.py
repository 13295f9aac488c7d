"""Run records of every format version."""

import json
import shutil
from pathlib import Path

import msgspec
import pytest

from secdev.common.errors import SecdevError
from secdev.engine.spec import ContainerSpec, ContainerUser, Mount, ResourceLimits, TmpfsMount
from secdev.sandbox.run_record import RunRecord, load_identity
from tests.support.hosts import CHECKOUT

# Written by commit 6135dbb for a newton sandbox, with neutral paths.
RUN_RECORD_V1 = CHECKOUT / "tests/data/stored/sandbox-v1.json"


def test_a_version_1_run_record_is_migrated_and_saved_without_class_paths(project):
    project.run_directory.mkdir()
    path = shutil.copy(RUN_RECORD_V1, project.run_directory / "sandbox.json")
    record = RunRecord.load(project)
    expected_services = "plan egress git protected-files agents calibration optimizer supervision"
    expected_extensions = "plan egress git protected-files agents optimizer supervision team"
    assert record.services == [f"service.{name}" for name in expected_services.split()]
    assert record.extensions == [f"extension.{name}" for name in expected_extensions.split()]
    record.save(project)
    old_fields, new_fields = (json.loads(file.read_text()) for file in (RUN_RECORD_V1, path))
    assert old_fields.keys() - new_fields.keys() == {"arguments"}
    del old_fields["arguments"]
    changed_keys = {key for key in old_fields if old_fields[key] != new_fields[key]}
    assert changed_keys == {"version", "services", "extensions"}
    assert RunRecord.load(project) == record


def test_the_migration_keeps_the_class_path_of_a_users_plugin(project):
    project.run_directory.mkdir()
    fields = json.loads(RUN_RECORD_V1.read_text())
    fields["services"] = ["secdev_einstein.jobs.service:Jobs", "astro.archive:Mirror"]
    fields["drifting"] = ["secdev_einstein.extension:SiteAccess"]
    (project.run_directory / "sandbox.json").write_text(json.dumps(fields))
    record = RunRecord.load(project)
    assert record.services == ["service.jobs", "astro.archive:Mirror"]
    assert record.drift_extensions == ["extension.site"]


def write_record(project, **changes):
    project.run_directory.mkdir()
    fields = json.loads(RUN_RECORD_V1.read_text()) | changes
    (project.run_directory / "sandbox.json").write_text(json.dumps(fields))


def test_a_version_2_record_keeps_what_the_daemon_needs(project):
    write_record(project, version=2, services=["service.plan"], protocol_version=2)
    record = RunRecord.load(project)
    assert record.container_spec is None
    assert (record.engine.name, record.services) == ("docker", ["service.plan"])
    assert "/home/user/p/.plan" in record.init_config["vital"]
    assert record.describe_problems({"problems": []}) == []


def test_the_container_spec_survives_storage(project):
    write_record(project)
    path = Path("/data/not-utf-8-\udcff")
    spec = ContainerSpec(
        name="sandbox",
        image_reference="image:tag",
        arguments=("-m", "init"),
        environment={"PROJECT": str(path)},
        mounts=(Mount(path, path, writable=True, required=True),),
        tmpfs_mounts=(TmpfsMount(Path("/var/tmp")),),
        user=ContainerUser(1000, 1000, (27,)),
        seccomp_profile=Path("/state/seccomp.json"),
        limits=ResourceLimits(1.5, 2**30, 4096, 2**29),
    )
    msgspec.structs.replace(RunRecord.load(project), container_spec=spec).save(project)
    assert RunRecord.load(project).container_spec == spec
    assert load_identity(project).engine.config.command == ("/usr/local/bin/docker",)


@pytest.mark.parametrize("version", [1, 2, 3, 99])
def test_the_identity_is_readable_in_every_version(project, version):
    write_record(project, version=version)
    image, machine, engine = load_identity(project)
    assert (image, machine, engine.name) == ("newton", "workstation", "docker")


def test_an_unknown_engine_is_reported_and_keeps_the_identity_readable(project):
    engine = {"name": "future", "command": ["future"], "rootless": True, "controllers": []}
    write_record(project, engine=engine)
    with pytest.raises(SecdevError, match=r"cannot serve .* 'future' is unknown"):
        RunRecord.load(project)
    assert load_identity(project) == ("newton", "workstation", None)
