"""Reconciles the sandbox's git history and working files with the experiment log.

An experiment's commit joins the branch only once it has a verdict, atomically with its revert. So
no journal is needed: work is unfinished exactly if the branch lacks the last experiment's commit.
"""

import base64
import os
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

lazy import psutil

from secdev.common.errors import SecdevError
from secdev.common.git.command import GitLockError
from secdev.common.retry import Backoff, call_with_retry
from secdev.common.storage import sync_directory, write_atomically
from secdev.guest.daemon_client import send_request
from secdev_newton.git import get_head_commit, list_paths, run_git
from secdev_newton.optimizer import NOTES, OPTIMIZER, snapshot
from secdev_newton.optimizer.experiment_log import ExperimentLog
from secdev_newton.optimizer.guest.filters import reject_filtered_files
from secdev_newton.optimizer.models import BestCodeRequest

_GIT_ENVIRONMENT = {
    "GIT_CONFIG_COUNT": "1",
    "GIT_CONFIG_KEY_0": "core.excludesFile",
    "GIT_CONFIG_VALUE_0": str(Path(__file__).with_name("never-committed.txt")),
    "GIT_NO_REPLACE_OBJECTS": "1",
}
_LOCK_TIMEOUT_SECONDS = 10


class History:
    def __init__(self, root: Path) -> None:
        self._root = root

    def commit_paths(self, message: str, *paths: str) -> str:
        """Commit these paths on the branch if they changed, and return the branch's tip."""
        old = get_head_commit(self._root)
        tree = self._write_working_tree(old, paths)
        if old and tree == self._run_git("rev-parse", f"{old}^{{tree}}"):
            return old
        new = self._create_commit(tree, [old], message)
        self._advance_branch(old, new, paths)
        return new

    def commit_notes(self, message: str, run_directory: Path, *extra_paths: str) -> None:
        """Commit only Markdown files, since the agent also keeps scratch files there."""
        notes = (self._root / run_directory / NOTES).glob("*.md")
        paths = [f":(literal){path.relative_to(self._root)}" for path in notes if path.is_file()]
        if paths or extra_paths:
            self.commit_paths(message, *paths, *extra_paths)

    def create_candidate_commit(self, message: str) -> str:
        """Commit the optimizer's working files, without moving the branch."""
        old = get_head_commit(self._root)
        return self._create_commit(self._write_working_tree(old, [OPTIMIZER]), [old], message)

    def read_snapshot(self, commit: str) -> snapshot.Snapshot:
        reject_filtered_files(self._root)
        listing = run_git(self._root, "ls-tree", "-r", "-t", "-l", "-z", commit, "--", OPTIMIZER)
        rows = [row.split() for row in list_paths(listing)]
        snapshot.check_size_limits(
            len(rows) - 1, sum(int(row[3]) for row in rows if row[1] == "blob")
        )
        names = [commit, f"{commit}^{{tree}}", *(row[2] for row in rows if row[1] != "commit")]
        objects = [snapshot.encode_object(kind, body) for kind, body in self._read_objects(names)]
        return snapshot.decode_snapshot(commit, objects)

    def list_ignored_files(self) -> list[str]:
        output = run_git(
            self._root, "ls-files", "-z", "-o", "-i", "--exclude-standard", "--", OPTIMIZER
        )
        return [name for name in list_paths(output) if "__pycache__" not in name]

    def reconcile_with_log(self, log: ExperimentLog) -> bool:
        """Add the last experiment to the branch, reverted unless kept. False if it is there."""
        last, best, old = log.entries[-1], log.best, get_head_commit(self._root)
        if not self._has_object(last.commit) or (old and self._is_ancestor(last.commit, old)):
            return False
        if not last.is_kept:
            self._restore_files(last.tree, self._ensure_best_tree(log))
        is_fast_forward = not old or self._is_ancestor(old, last.commit)
        new = last.commit
        if not (is_fast_forward and last.is_kept):
            tree = self._replace_optimizer_tree(last.commit if is_fast_forward else old, best.tree)
            verb = "Merge" if last.is_kept else "Revert"
            message = f"{verb} experiment {last.number}\n\n{last.verdict}: {last.reason}"
            new = self._create_commit(
                tree, [last.commit] if is_fast_forward else [old, last.commit], message
            )
        self._advance_branch(old, new, [OPTIMIZER])
        return True

    def restore_best(self, log: ExperimentLog) -> bool:
        """Check out the best code. True if it replaced untried changes, which are committed."""
        tip = self.commit_paths(f"Keep changes that {log.run} never tried", OPTIMIZER)
        current_tree = self._get_optimizer_tree(tip)
        if current_tree == log.best.tree:
            return False
        self._restore_files(current_tree, self._ensure_best_tree(log))
        self.commit_paths(f"Return to experiment {log.best.number}, the best", OPTIMIZER)
        return True

    def _run_git(
        self,
        *arguments: str,
        stdin: bytes = b"",
        accept: tuple[int, ...] = (0,),
        env: dict[str, str] = _GIT_ENVIRONMENT,
    ) -> str:
        return run_git(self._root, *arguments, stdin=stdin, env=env, accept=accept).decode().strip()

    def _get_optimizer_tree(self, revision: str) -> str:
        name = f"{revision}:{OPTIMIZER}"
        return self._run_git("rev-parse", "-q", "--verify", name, accept=(0, 1))

    def _has_object(self, name: str) -> bool:
        row = self._run_git("cat-file", "--batch-check", stdin=name.encode())
        return not row.endswith("missing")

    def _is_ancestor(self, older: str, newer: str) -> bool:
        return self._run_git("merge-base", older, newer, accept=(0, 1)) == older

    def _read_objects(self, object_names: Sequence[str]) -> Iterator[tuple[str, bytes]]:
        stdin = "".join(f"{name}\n" for name in object_names).encode()
        rest = run_git(self._root, "cat-file", "--batch", stdin=stdin, env=_GIT_ENVIRONMENT)
        while rest:
            header, _, rest = rest.partition(b"\n")
            if header.endswith(b"missing"):
                raise SecdevError(f"Git has lost an object: {header.decode()}.", "See `git fsck`.")
            _, kind, size = header.decode().split()
            yield kind, rest[: int(size)]
            rest = rest[int(size) + 1 :]

    @contextmanager
    def _open_temporary_index(self, base: str) -> Iterator[Callable[..., str]]:
        """Use a separate index, so that the agent's staged changes stay out of these commits."""
        with tempfile.TemporaryDirectory() as temporary_directory:
            env = {**_GIT_ENVIRONMENT, "GIT_INDEX_FILE": f"{temporary_directory}/index"}
            run_on_index = partial(self._run_git, env=env)
            run_on_index("read-tree", base or "--empty")
            yield run_on_index

    def _write_working_tree(self, base: str, paths: Sequence[str]) -> str:
        with self._open_temporary_index(base) as run_on_index:
            run_on_index("add", "--all", "--", *paths, accept=(0, 1))  # 1: some paths are ignored
            return run_on_index("write-tree")

    def _replace_optimizer_tree(self, base: str, tree: str) -> str:
        with self._open_temporary_index(base) as run_on_index:
            run_on_index("rm", "-rfq", "--cached", "--ignore-unmatch", "--", OPTIMIZER)
            run_on_index("read-tree", f"--prefix={OPTIMIZER}/", tree)
            return run_on_index("write-tree")

    def _create_commit(self, tree: str, parents: Sequence[str], message: str) -> str:
        flags = [word for parent in parents if parent for word in ("-p", parent)]
        return self._run_git("commit-tree", tree, *flags, stdin=f"{message}\n".encode())

    def _ensure_best_tree(self, log: ExperimentLog) -> str:
        """If the history was rewritten and pruned, fetch the objects from the daemon."""
        if not self._has_object(log.best.tree):
            for packed in send_request(BestCodeRequest())["objects"]:
                header, _, body = base64.b64decode(packed).partition(b"\0")
                if (kind := header.split()[0].decode()) != "commit":
                    self._run_git("hash-object", "-w", "-t", kind, "--stdin", stdin=body)
        return log.best.tree

    def _list_tree(self, tree: str) -> dict[str, tuple[str, str]]:
        """Map each path in `tree` to its mode and object ID."""
        rows = list_paths(run_git(self._root, "ls-tree", "-r", "-z", tree)) if tree else []
        return {
            path: (metadata[:6], metadata.split()[2])
            for metadata, path in (row.split("\t", 1) for row in rows)
        }

    def _restore_files(self, tried_tree: str, best_tree: str) -> None:
        """Replace each file atomically. Do nothing if the agent has made further edits."""
        root_tree = self._write_working_tree(get_head_commit(self._root), [OPTIMIZER])
        current_files, tried_files, best_files = map(
            self._list_tree, (self._get_optimizer_tree(root_tree), tried_tree, best_tree)
        )
        if any(
            current_files.get(path) not in (tried_files.get(path), best_files.get(path))
            for path in current_files | tried_files
        ):
            return
        directory = self._root / OPTIMIZER
        for path in current_files.keys() - best_files.keys():
            (directory / path).unlink()
            for parent in Path(path).parents[:-1]:
                with suppress(OSError):
                    (directory / parent).rmdir()
        changed = {
            path: entry for path, entry in best_files.items() if current_files.get(path) != entry
        }
        contents = self._read_objects([name for _, name in changed.values()])
        for (path, (mode, _)), (_, content) in zip(changed.items(), contents, strict=True):
            (directory / path).parent.mkdir(parents=True, exist_ok=True)
            write_atomically(directory / path, content, mode=0o777 if mode == "100755" else 0o666)
        changed_paths = (current_files.keys() - best_files.keys()) | changed.keys()
        for parent in {parent for path in changed_paths for parent in Path(path).parents}:
            if (directory / parent).is_dir():
                sync_directory(directory / parent)

    def _advance_branch(self, old: str, new: str, paths: Sequence[str]) -> None:
        def run_step(*arguments: str) -> None:
            try:
                self._run_git(*arguments)
            except GitLockError:
                self._remove_stale_locks()
                raise

        for step in (("reset", "-q", new, "--", *paths), ("update-ref", "HEAD", new, old)):
            backoff = Backoff(0.01, 0.1)
            call_with_retry(
                partial(run_step, *step), GitLockError, backoff, timeout=_LOCK_TIMEOUT_SECONDS
            )

    def _remove_stale_locks(self) -> None:
        """Remove lock files if no git is running. Only the sandbox uses this repository."""
        directory = Path(self._run_git("rev-parse", "--absolute-git-dir"))
        lock_paths = [*directory.glob("*.lock"), *directory.glob("refs/heads/**/*.lock")]
        locks = {lock: _get_file_identity(lock) for lock in lock_paths}
        time.sleep(0.1)
        for process in psutil.process_iter(["name", "cmdline"]):
            if process.info["cmdline"] and (
                process.info["name"] == "git" or "secdev.guest.git" in process.info["cmdline"]
            ):
                return
        for lock, identity in locks.items():
            if identity == _get_file_identity(lock):
                lock.unlink(missing_ok=True)


def _get_file_identity(path: Path) -> tuple[int, int] | None:
    with suppress(FileNotFoundError):
        status = os.stat(path)
        return status.st_ino, status.st_ctime_ns
    return None
