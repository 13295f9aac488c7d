"""A bundle's metadata: RO-Crate 1.3, with the Process Run Crate profile."""

import hashlib
import json
import mimetypes
import os
import shlex
from datetime import UTC, datetime
from typing import Any
from urllib.parse import quote

from rocrate.model import ContextEntity, File
from rocrate.rocrate import ROCrate

from secdev_newton.export import models
from secdev_newton.export.host.contents import BundleContents
from secdev_newton.export.host.output_tree import OutputTree
from secdev_newton.export.host.statement import clamp_timestamp, describe_result
from secdev_newton.provenance.models import RunManifest

PROFILE_VERSION = "0.6"
_TERMS = "https://w3id.org/ro/terms/workflow-run"
_NO_LICENSE = "The authors have stated no licence. Ask them before any reuse."


def _encode_id(text: str) -> str:
    return quote(os.fsencode(text))


def _format_time(timestamp: float) -> str:
    return datetime.fromtimestamp(clamp_timestamp(timestamp), UTC).isoformat(timespec="seconds")


class _CrateBuilder:
    def __init__(self, tree: OutputTree, contents: BundleContents) -> None:
        self._tree, self._contents = tree, contents
        self.crate = ROCrate(version="1.3")
        self.crate.metadata.extra_contexts.append(f"{_TERMS}/context")
        self._files = {name: self._add_file(name) for name in sorted(tree.file_names)}
        self._entities = {}
        for file in contents.files.values():
            if not (entity := self._files.get(file.location)):
                identifier = f"#omitted/{_encode_id(file.digest)}/{_encode_id(file.path)}"
                description = f"Not in this crate, since {file.omission_reason}."
                entity = self._add_entity(
                    identifier,
                    "CreativeWork",
                    file.path,
                    description=description,
                    sha256=file.digest,
                )
            elif file.location != file.path:
                entity["alternateName"] = file.path
            self._entities[file] = entity

    def _add_entity(self, identifier: str, type_name: str, name: str, **properties: Any) -> Any:
        entity = ContextEntity(self.crate, identifier, {"@type": type_name, "name": name})
        for key, value in properties.items():
            if value:
                entity[key] = value[0] if isinstance(value, list) and len(value) == 1 else value
        return self.crate.add(entity)

    def _add_file(self, name: str) -> Any:
        with open(self._tree.directory / name, "rb") as file:
            properties = {
                "name": name,
                "contentSize": str(os.fstat(file.fileno()).st_size),
                "sha256": hashlib.file_digest(file, "sha256").hexdigest(),
                "encodingFormat": mimetypes.guess_file_type(name)[0] or "application/octet-stream",
            }
        entity = File(
            self.crate, dest_path=name.encode(errors="replace").decode(), properties=properties
        )
        return self.crate.add(entity)

    def _add_image(self, reference: str) -> Any:
        repository, _, tag = reference.rpartition(":")
        registry, _, name = repository.partition("/")
        return self._add_entity(
            f"#image/{_encode_id(reference)}",
            "ContainerImage",
            name or reference,
            registry=registry,
            tag=tag,
            additionalType={"@id": f"{_TERMS}#DockerImage"},
        )

    def _add_program(self, run: RunManifest) -> Any:
        """RO-Crate requires a URL and a version. The README leads to the image's package lists."""
        name = os.path.basename(run.argv[0]) if run.argv else run.kind
        return self._add_entity(
            f"#program/{_encode_id(name)}/{_encode_id(run.image)}",
            "SoftwareApplication",
            name or "unknown",
            url=self._files[models.README_NAME],
            version=f"as in {run.image}" if run.kind == "local" else "as on the remote host",
        )

    def add_run(self, run: RunManifest) -> Any:
        identifier = f"#run/{_encode_id(run.id)}"
        variables = [
            self._add_entity(f"{identifier}/{_encode_id(name)}", "PropertyValue", name, value=value)
            for name, value in run.environment.items()
        ]
        files = self._contents.files_by_run_path
        status = "Failed" if run.exit_status else "Completed"
        return self._add_entity(
            identifier,
            "CreateAction",
            run.title,
            description=shlex.join(run.argv),
            startTime=_format_time(run.started),
            endTime=_format_time(run.ended),
            instrument=self._add_program(run),
            object=[self._entities[files[item]] for item in run.inputs.items() if item in files],
            result=[self._entities[files[item]] for item in run.outputs.items() if item in files],
            actionStatus=f"http://schema.org/{status}ActionStatus",
            error=f"Exit status {run.exit_status}" * bool(run.exit_status),
            environment=variables,
            containerImage=self._add_image(run.image) if run.kind == "local" else None,
        )

    def add_claims(self) -> list[Any]:
        contents = self._contents
        return [
            self._add_entity(
                f"#claim/{_encode_id(claim.entry_id)}/{claim.number}",
                "Claim",
                claim.text,
                description=f"Graded {claim.grade}; {describe_result(contents, result)}",
                isBasedOn=[self._entities[contents.files[key]] for key in result.versions],
            )
            for result in contents.selected_results
            if (claim := result.claim)
        ]

    def describe_root(self, mentioned_entities: list[Any]) -> None:
        root, contents = self.crate.root_dataset, self._contents
        root["name"] = contents.title
        root["description"] = (
            "Results of research done with an AI agent, with the code, inputs, packages and runs "
            f"behind them. {models.README_NAME} says what the agent did, and what was reproduced."
        )
        root["license"] = self._add_license(contents.license)
        self._files[models.README_NAME]["about"] = root
        if mentioned_entities:
            root["mentions"] = mentioned_entities
        if contents.runs:
            profile_id = f"https://w3id.org/ro/wfrun/process/{PROFILE_VERSION}"
            profile = self._add_entity(
                profile_id, "CreativeWork", "Process Run Crate", version=PROFILE_VERSION
            )
            profile.properties()["@type"] = ["CreativeWork", "Profile"]
            root["conformsTo"] = profile

    def _add_license(self, name: str) -> Any:
        if name:
            url = name if "://" in name else f"https://spdx.org/licenses/{_encode_id(name)}"
            return self._add_entity(url, "CreativeWork", name, description=f"The licence {name}")
        file = next((self._files[key] for key in models.LICENSE_NAMES if key in self._files), None)
        return file or self._add_entity(
            "#license", "CreativeWork", "No licence stated", description=_NO_LICENSE
        )


def render_metadata(tree: OutputTree, contents: BundleContents) -> bytes:
    """Describe each file that `tree` has now."""
    builder = _CrateBuilder(tree, contents)
    builder.describe_root([*map(builder.add_run, contents.runs), *builder.add_claims()])
    text = json.dumps(builder.crate.metadata.generate(), indent=1, ensure_ascii=False)
    return f"{text}\n".encode(errors="replace")
