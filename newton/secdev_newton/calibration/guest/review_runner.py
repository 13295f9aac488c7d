"""Runs each arm's command on each case, and sends the verdicts to the daemon."""

import json
import os
import re
import signal
import subprocess
import tempfile
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import IO

from secdev.common.errors import SecdevError
from secdev.common.rpc import Message
from secdev.common.units import format_duration
from secdev_newton import git
from secdev_newton.calibration.cases import Files
from secdev_newton.calibration.guest.trial import Trial, write_files
from secdev_newton.record.fields import clip_text
from secdev_newton.scaffold import render_template

MAX_CONSECUTIVE_FAILURES = 3  # the arm is then skipped, since its model is probably unreachable
_OUTPUT_TAIL_BYTES = 64 * 1024  # read from the end of a reviewer's output
_FIXED_MTIME = 946684800
_SAMPLE_CASE = {"case.md": "We weighed ten of these coins.\nTheir mean mass was 7.5 g.\n"}


class NoVerdictError(SecdevError):
    """A reviewer failed, timed out, or printed no valid verdict."""


def parse_verdict(answer: str) -> Message:
    """Parse the last JSON object that has a verdict. It holds one finding, to deter guessing."""
    for brace in reversed([match.start() for match in re.finditer(r'\{\s*"', answer)]):
        try:
            fields = json.JSONDecoder().raw_decode(answer, brace)[0]
        except ValueError, RecursionError:
            # An earlier object may be an echo of the request, and must not stand in for this one.
            if re.match(r'\{\s*"verdict"', answer[brace : brace + 80]):
                break
            continue
        if "verdict" not in fields:
            continue
        verdict, line = str(fields["verdict"]).strip().lower(), str(fields.get("line")).strip()
        if verdict == "accept":
            return {"verdict": verdict}
        if verdict != "reject":
            break
        flaw = re.sub("[^a-z0-9_]+", "-", str(fields.get("flaw") or "").strip().lower())
        return {
            "verdict": verdict,
            "flaw": flaw[:41],
            "file": str(fields.get("file") or "").strip()[-200:],
            "line": int(line) if re.fullmatch("[0-9]{1,9}", line) else None,
        }
    raise NoVerdictError(f"its answer does not end in a verdict: {clip_text(answer[-200:], 200)!r}")


def _read_tail(stream: IO[bytes]) -> str:
    stream.seek(max(0, stream.seek(0, os.SEEK_END) - _OUTPUT_TAIL_BYTES))
    return stream.read().decode(errors="replace")


def _kill_process_group(group: int) -> None:
    with suppress(ProcessLookupError):
        os.killpg(group, signal.SIGKILL)


class ReviewRunner:
    def __init__(self, trial: Trial, revision: str, log_message: Callable[[str], None]) -> None:
        """`revision` is the commit or tree that holds the design."""
        self._trial, self._log_message = trial, log_message
        self._design = trial.load_frozen_design(revision)
        self._flaws = trial.fetch_status().seal.flaws
        self._design_archive = git.run_git(
            trial.root, "archive", revision, "--", trial.relative_path
        )
        self._failure_counts = dict.fromkeys(self._design.arms, 0)
        self._process_groups: set[int] = set()
        self._stopping = threading.Event()

    def _prepare_case_directory(self, scratch: Path, files: Files) -> dict[str, str]:
        """Write the case with uninformative names and mtimes; return the reviewer's environment."""
        write_files(scratch / "case", files)
        for path in (scratch / "case", *(scratch / "case").rglob("*")):
            os.utime(path, (_FIXED_MTIME, _FIXED_MTIME))
        subprocess.run(["tar", "-x", "-C", scratch], input=self._design_archive, check=True)
        frozen = str(scratch / self._trial.relative_path)
        return {**os.environ, "PWD": str(scratch / "case"), "OLDPWD": "/", "FROZEN": frozen}

    def _run_reviewer(self, command: str, files: Files) -> str:
        lines = {name: text.split("\n")[:-1] for name, text in sorted(files.items())}
        with (
            tempfile.TemporaryDirectory(prefix="review-", ignore_cleanup_errors=True) as scratch,
            tempfile.TemporaryFile() as request,
            tempfile.TemporaryFile() as output,
            tempfile.TemporaryFile() as errors,
        ):
            environment = self._prepare_case_directory(Path(scratch), files)
            request.write(
                render_template(
                    "calibration/request.md.j2", flaws=self._flaws, files=lines
                ).encode()
            )
            request.seek(0)
            # `timeout` leads a process group, and keeps the limit even if we are killed.
            timeout_argv = ["timeout", "-s", "KILL", f"{self._design.timeout:f}"]
            reviewer = subprocess.Popen(
                [*timeout_argv, "bash", "-c", command],
                cwd=environment["PWD"],
                env=environment,
                stdin=request,
                stdout=output,
                stderr=errors,
                start_new_session=True,
            )
            self._process_groups.add(reviewer.pid)
            if not self._stopping.is_set():
                os.waitid(os.P_PID, reviewer.pid, os.WEXITED | os.WNOWAIT)
            _kill_process_group(reviewer.pid)
            self._process_groups.discard(reviewer.pid)
            if reviewer.wait() == -signal.SIGKILL:
                timeout_text = format_duration(self._design.timeout)
                raise NoVerdictError(f"it was killed, or took more than {timeout_text}")
            if reviewer.returncode:
                error_text = clip_text((_read_tail(errors) or _read_tail(output))[-200:], 200)
                raise NoVerdictError(f"it exited with status {reviewer.returncode}: {error_text!r}")
            return _read_tail(output)

    def _review_case(self, arm: str, case: str) -> None:
        if self._stopping.is_set() or self._failure_counts[arm] >= MAX_CONSECUTIVE_FAILURES:
            return
        files = self._trial.start_review(arm, case)
        try:
            verdict = parse_verdict(self._run_reviewer(self._design.arms[arm].command, files))
        except NoVerdictError as error:
            self._failure_counts[arm] += 1
            if not self._stopping.is_set():
                self._log_message(f"{arm} gave no verdict on {case}: {error}")
            return
        self._failure_counts[arm] = 0
        self._trial.record_verdict(arm, case, verdict)

    def _stop_reviewers(self) -> None:
        self._stopping.set()
        for group in self._process_groups.copy():
            _kill_process_group(group)

    def rehearse_arms(self) -> None:
        """Try each arm on a sample, so that a mistyped command does not use up the corpus."""
        for name, arm in self._design.arms.items():
            try:
                parse_verdict(self._run_reviewer(arm.command, _SAMPLE_CASE))
            except NoVerdictError as error:
                raise SecdevError(
                    f"{name} gave no verdict on a sample case, so nothing is frozen: {error}",
                    "Fix its command; or add --no-rehearsal if it needs your own kind of case.",
                ) from None
            except KeyboardInterrupt:
                self._stop_reviewers()
                raise

    def run_pending_reviews(self, jobs: int) -> None:
        """Arms alternate on each case, so that drift in a model affects all of them equally."""
        reviews_by_arm = {arm: self._trial.fetch_reviews(arm) for arm in self._design.arms}
        pending = sorted(  # reviews that failed before come last, so they cannot block the rest
            (review.attempts, case, arm)
            for arm, reviews in reviews_by_arm.items()
            for case, review in reviews.items()
            if not review.verdict
        )
        self._log_message(
            f"{len(pending)} of {sum(map(len, reviews_by_arm.values()))} reviews to do."
        )
        with ThreadPoolExecutor(jobs) as pool:
            try:
                futures = [pool.submit(self._review_case, arm, case) for _, case, arm in pending]
                for future in futures:
                    future.result()
            finally:
                self._stop_reviewers()
