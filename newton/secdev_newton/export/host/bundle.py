"""Assembles a bundle: a small project with only what its results need."""

import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from secdev.common.errors import SecdevError
from secdev.sandbox.project import Project
from secdev_newton.export import models
from secdev_newton.export.host import bundle_files, crate, scripts, statement
from secdev_newton.export.host.bundle_files import BundleFile
from secdev_newton.export.host.bundle_record import RecordWriter
from secdev_newton.export.host.containers import Containers
from secdev_newton.export.host.contents import BundleContents
from secdev_newton.export.host.options import ExportOptions
from secdev_newton.export.host.output_tree import OutputTree
from secdev_newton.export.host.paper_build import PaperBuild
from secdev_newton.export.host.path_mapping import PathMapping
from secdev_newton.export.host.results import Result, ResultCatalog
from secdev_newton.export.host.secrets import list_known_secrets
from secdev_newton.provenance.graph import FileVersion
from secdev_newton.provenance.host.recorded_files import Origin, RecordedFiles
from secdev_newton.provenance.host.state import get_record_directory
from secdev_newton.provenance.models import RunManifest
from secdev_newton.provenance.reproductions import Reproductions, load_record
from secdev_newton.scaffold import Setup


class BundleWriter:
    def __init__(
        self,
        project: Project,
        options: ExportOptions,
        files: RecordedFiles,
        catalog: ResultCatalog,
        selected_results: list[Result],
        paper: PaperBuild | None,
    ) -> None:
        """The last of `selected_results` decides which version of a file is at its path."""
        self._project, self._options, self._files, self._paper = project, options, files, paper
        self._catalog, self._selected_results = catalog, selected_results
        self._targets = [version for result in selected_results for version in result.versions]
        self._chain = catalog.graph.list_chain(self._targets)
        self._required_versions = {
            *self._targets,
            *(FileVersion(*item) for run in self._chain for item in run.inputs.items()),
        }

    def _list_present_versions(self, paths: Iterable[str]) -> list[FileVersion]:
        digests = {path: self._files.find_present_digest(path) for path in paths}
        return [FileVersion(path, digest) for path, digest in digests.items() if digest]

    def _copy_files(self, directory: Path) -> tuple[OutputTree, dict[FileVersion, BundleFile]]:
        paper_names = self._paper.names if self._paper else []
        versions = [
            *bundle_files.iterate_versions(self._chain),
            *self._targets,
            *self._list_present_versions([*paper_names, *models.LICENSE_NAMES, "CITATION.cff"]),
        ]
        paths = {version.path for version in versions}
        unused_paths = paths - {version.path for version in self._required_versions}
        omissions = bundle_files.select_omissions(self._files, paths, unused_paths, self._options)
        for path in {path for run in self._chain for path in run.remote_paths}:
            if not self._files.find_present_digest(path):
                omissions[path] = "it lies only on a remote host"
        mapping = PathMapping(
            [str(self._project.root), *(run.root for run in self._chain)],
            list(map(str, self._files.mount_paths)),
            filter(os.path.isabs, paths),
            keep_paths=self._options.keep_paths,
        )
        self._files.load_snapshot_infos(versions)
        tree = OutputTree(directory, mapping)
        executable_paths = {path for run in self._chain for path in run.executable_inputs}
        copies = bundle_files.copy_versions(
            tree, self._files, versions, omissions, executable_paths
        )
        paper = self._paper
        if paper and not paper.report.error and paper.pdf_name not in tree.file_names:
            tree.add_copy(paper.pdf_name, paper.directory)
        return tree, copies

    def _map_origins(self) -> dict[FileVersion, Origin]:
        """Of each required version that no run wrote."""
        graph = self._catalog.graph
        origins: dict[FileVersion, Origin] = {
            version: "unknown" for version in self._targets if not graph.find_producer(version)
        }
        for run in self._chain:
            for version in graph.list_sources([run]):
                origins[version] = self._files.get_origin(version, run)
        return origins

    def _index_by_run_path(
        self, copies: dict[FileVersion, BundleFile], mapping: PathMapping
    ) -> dict[tuple[str, str], BundleFile]:
        index = {}
        for run in self._chain:
            offset = self._catalog.recorded.entries[run.id].offset
            recorded_run = self._catalog.get_recorded_run(run.id)
            for path, digest in bundle_files.iterate_versions([recorded_run]):
                present_path = self._catalog.resolver.apply_moves(path, offset)
                # Where a move replaced one of the run's files by another, only that one is left.
                if file := copies.get(FileVersion(present_path, digest)):
                    index[mapping.map_path(path), file.digest] = file
        return index

    def _add_symlinks(self, tree: OutputTree, runs: list[RunManifest]) -> None:
        targets = {
            path: os.path.join(os.path.dirname(path), target)
            for run in runs
            for path, target in run.symlinks.items()
        }
        for path, target in (targets | (self._paper.symlinks if self._paper else {})).items():
            if not os.path.isabs(path) and not bundle_files.is_reserved(path):
                tree.add_symlink(path, target)

    def write_bundle(self, directory: Path, containers: Containers) -> BundleContents:
        """Create `directory`."""
        project, catalog = self._project, self._catalog
        tree, copies = self._copy_files(directory)
        rewritten_names = sorted(tree.rewritten_names)
        record = RecordWriter(project.root, tree, copies)
        runs = [
            record.add_run(catalog.get_recorded_run(run.id), catalog.checksums[run.id])
            for run in self._chain
        ]
        for result in self._selected_results:
            if result.claim:
                record.add_claim(result.claim)
        record.add_bindings()
        record.add_log(entries := catalog.select_entries(self._chain))
        setup = Setup(contract="")
        with suppress(SecdevError):
            setup = Setup.load_installed(project.root)
        contents = BundleContents(
            title=setup.label or project.root.name,
            contract=setup.contract,
            license=self._options.license,
            catalog=catalog,
            selected_results=self._selected_results,
            reproductions=Reproductions(load_record(get_record_directory(project))),
            entries=entries,
            runs=runs,
            files=copies,
            required_versions=self._required_versions,
            origins=self._map_origins(),
            files_by_run_path=self._index_by_run_path(copies, tree.mapping),
            environments=scripts.merge_environments(
                record.locks[run.packages] for run in runs if run.packages
            ),
            images=containers.list_image_packages(r.image for r in runs if r.kind == "local"),
            paper=self._paper,
        )
        scripts.add_image_packages(tree, contents.images)
        scripts.add_environment_packages(tree, contents.environments)
        scripts.add_rerun_script(tree, runs, contents.files_by_run_path)
        readme = statement.render_readme(contents, tree.mapping.root, rewritten_names)
        tree.add_bytes(models.README_NAME, readme.encode())
        tree.add_bytes(models.METADATA_NAME, crate.render_metadata(tree, contents))
        self._add_symlinks(tree, runs)
        tree.require_no_leak(list_known_secrets(project), self._options.allowed_names)
        return contents
