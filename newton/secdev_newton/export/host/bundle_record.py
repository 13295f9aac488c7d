"""Writes the part of the record that a bundle needs, with the bundle's paths and digests."""

import os
import re
from collections.abc import Iterable
from pathlib import Path

import msgspec

from secdev_newton.export.host.bundle_files import GENERATED_NAMES, BundleFile, is_reserved
from secdev_newton.export.host.output_tree import OutputTree
from secdev_newton.provenance import claims, packages
from secdev_newton.provenance.graph import FileVersion
from secdev_newton.provenance.manifests import compute_manifest_checksum, encode_manifest
from secdev_newton.provenance.models import MANIFEST_DIRECTORY, RunManifest
from secdev_newton.record import files
from secdev_newton.record.checksums import format_checksums
from secdev_newton.record.entry import Entry
from secdev_newton.values.models import BINDINGS_PATH, BindingsFile, load_bindings

_HASH = re.compile(r"\b(?:[0-9a-f]{32}){1,2}\b")
_LOG_HEADER = "# Log\n\nThe entries behind the exported results.\n"


def _remove_private_fields(entry: Entry) -> str:
    """A run's Uncommitted field names files from all over the project."""
    text = entry.text
    for field in reversed(entry.fields):
        if field.name == "Uncommitted":
            text = text[: field.start] + text[field.end + 1 :]
    return text


class RecordWriter:
    """Add the runs and claims before the log, which holds their hashes."""

    def __init__(
        self, root: Path, tree: OutputTree, bundle_files: dict[FileVersion, BundleFile]
    ) -> None:
        self._root, self._tree, self._mapping = root, tree, tree.mapping
        self._new_hashes = {old.digest: new.digest for old, new in bundle_files.items()}
        self._displaced_locations = {
            (file.path, file.digest): file.location
            for file in bundle_files.values()
            if file.location and is_reserved(file.path)
        }
        self.locks: dict[str, packages.PackageLock] = {}  # by their new digest

    def _add_once(self, name: str, content: bytes) -> None:
        if name not in self._tree.file_names:
            self._tree.add_bytes(name, content)

    def _map_struct[T](self, struct: T) -> T:
        text = self._mapping.map_text(msgspec.json.encode(struct).decode())
        return msgspec.json.decode(text, type=type(struct))

    def _map_versions(self, versions: Iterable[tuple[str, str]]) -> dict[str, str]:
        return {
            self._mapping.map_path(path): self._new_hashes.get(digest, digest)
            for path, digest in versions
        }

    def _add_lock(self, digest: str) -> str:
        if not digest:
            return ""
        lock = self._map_struct(packages.load_package_lock(self._root, digest))
        new_digest, content = packages.encode_package_lock(lock)
        self._add_once(packages.get_lock_path(new_digest), content)
        self.locks[new_digest] = lock
        return new_digest

    def _map_environment(self, run: RunManifest, lock_digest: str) -> dict[str, str]:
        """An editable install names one machine's path, so PYTHONPATH takes its place."""
        environments = self.locks[lock_digest].environments if lock_digest else []
        directories = [
            package.url.removeprefix("file://") + suffix
            for environment in environments
            for package in environment.packages
            if package.is_editable
            for suffix in ("/src", "")
        ]
        if not directories:
            return run.environment
        search_path = filter(None, [run.environment.get("PYTHONPATH"), *directories])
        return run.environment | {"PYTHONPATH": ":".join(search_path)}

    def _map_symlinks(self, run: RunManifest) -> dict[str, str]:
        symlinks = {}
        for path, target in run.symlinks.items():
            target = os.path.normpath(os.path.join(run.root, os.path.dirname(path), target))
            name, target = self._mapping.map_path(path), self._mapping.map_path(target)
            if not os.path.isabs(name) and not os.path.isabs(target):
                target = os.path.relpath(f"/{target}", f"/{os.path.dirname(name)}")
            symlinks[name] = target
        return symlinks

    def _redirect_inputs(self, run: RunManifest) -> RunManifest:
        """Have `run` read each input that is stored under another name through a symlink."""
        inputs, symlinks = dict(run.inputs), dict(run.symlinks)
        executable_inputs = list(run.executable_inputs)
        for path, digest in run.inputs.items():
            location = self._displaced_locations.get((path, digest))
            if location and path not in run.outputs:
                inputs[location], symlinks[path] = inputs.pop(path), f"{run.root}/{location}"
                executable_inputs += [location] * (path in run.executable_inputs)
        return msgspec.structs.replace(
            run, inputs=inputs, symlinks=symlinks, executable_inputs=executable_inputs
        )

    def add_run(self, run: RunManifest, checksum: str) -> RunManifest:
        """Return the manifest with the bundle's paths. `checksum` is the one in its log entry."""
        map_path, lock_digest = self._mapping.map_path, self._add_lock(run.packages)
        run = msgspec.structs.replace(
            run,
            directory=map_path(run.directory),
            environment=self._map_environment(run, lock_digest),
            packages=lock_digest,
            inputs=self._map_versions(run.inputs.items()),
            outputs=self._map_versions(run.outputs.items()),
            executable_inputs=list(map(map_path, run.executable_inputs)),
            deleted_inputs=list(map(map_path, run.deleted_inputs)),
            required_directories=list(map(map_path, run.required_directories)),
            symlinks=self._map_symlinks(run),
            input_globs=[
                msgspec.structs.replace(glob, directory=map_path(glob.directory))
                for glob in run.input_globs
                # Such a glob would find a new input in the bundle.
                if glob.directory != "." or not any(map(glob.matches_name, GENERATED_NAMES))
            ],
        )
        run = msgspec.structs.replace(self._map_struct(run), root=self._mapping.root)
        content = encode_manifest(self._redirect_inputs(run))
        self._tree.add_bytes(f"{MANIFEST_DIRECTORY}/{run.id}.json", content)
        self._new_hashes[checksum] = compute_manifest_checksum(content)
        return run

    def add_claim(self, claim: claims.RecordedClaim) -> None:
        """Write the listing of each directory that `claim` pins."""
        for pin in claim.pins:
            if pin.path.endswith("/"):
                digest, content = claims.encode_listing(
                    {
                        path.removeprefix(pin.path): self._new_hashes.get(digest, digest)
                        for path, digest in claim._replace(pins=(pin,)).load_versions(self._root)
                    }
                )
                self._add_once(claims.get_listing_path(digest), content)
                self._new_hashes[pin.digest] = digest

    def add_bindings(self) -> None:
        bindings = {
            name: msgspec.structs.replace(
                binding,
                source=self._mapping.map_path(binding.source),
                digest=self._new_hashes.get(binding.digest, binding.digest),
            )
            for name, binding in load_bindings(self._root).items()
        }
        if bindings:
            content = msgspec.json.encode(BindingsFile(values=bindings))
            self._tree.add_bytes(BINDINGS_PATH, msgspec.json.format(content, indent=1) + b"\n")

    def add_log(self, entries: Iterable[Entry]) -> None:
        new_entries = [
            Entry(self._map_entry_text(_remove_private_fields(entry))) for entry in entries
        ]
        text = "\n".join([_LOG_HEADER, *(entry.text for entry in new_entries)])
        self._tree.add_bytes(files.LOG, files.encode_text(text))
        ids_by_checksum = {entry.checksum: entry.id for entry in new_entries}
        self._tree.add_bytes(files.CHECKSUMS, files.encode_text(format_checksums(ids_by_checksum)))

    def _map_entry_text(self, text: str) -> str:
        text = _HASH.sub(lambda match: self._new_hashes.get(match[0], match[0]), text)
        # A pin in a mount becomes relative, as in the manifests.
        pin_pattern = rf"(\b[0-9a-f]{{64}} |Evidence:\*\* +){re.escape(self._mapping.root)}/"
        return re.sub(pin_pattern, r"\1", self._mapping.map_text(text)).rstrip() + "\n"
