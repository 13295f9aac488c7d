"""Adding a paper from an identifier, now or when the network is available again."""

import os
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from pathlib import Path

from secdev.common.errors import SecdevError
from secdev_newton.literature import bibtex, catalogue, identifiers, services, sources, web
from secdev_newton.literature.paper import Paper
from secdev_newton.literature.sources import Source

Notifier = Callable[[str], None]


def identify_paper(text: str) -> tuple[Paper, Source | None]:
    """Return what `text` reveals without a network request."""
    if len(text) > 2000:
        raise SecdevError("That is too long for an identifier or a path.")
    if os.path.isfile(text):
        source = Source.from_file(Path(text))
        return sources.extract_metadata(source), source
    arxiv_id, version = identifiers.parse_arxiv_id(text)
    if arxiv_id:
        return Paper(arxiv=arxiv_id, version=version), None
    if doi := identifiers.parse_doi(text):
        return Paper(doi=doi), None
    if identifiers.is_url(text):
        return Paper(url=text), None
    raise SecdevError(
        f"{text!r} is not an arXiv id, DOI, URL or file.",
        "Write it like 2301.01234, quant-ph/9705052, 10.1103/PhysRev.65.117 or https://…",
        exit_status=2,
    )


def _fetch_metadata(root: Path, stub: Paper, source: Source | None) -> tuple[Paper, Source | None]:
    if stub.arxiv:
        return services.fetch_by_arxiv_id(root, stub).with_defaults(stub), source
    if stub.doi:
        return services.fetch_by_doi(stub.doi).with_defaults(stub), source
    try:
        page = Source.from_web(stub.url)
    except web.ServiceUnavailableError:  # publishers are seldom allowlisted, and block bots
        if doi := identifiers.guess_doi_from_url(stub.url):
            with suppress(web.PaperNotFoundError):
                return services.fetch_by_doi(doi).with_defaults(stub), source
        raise
    paper = sources.extract_metadata(page).with_defaults(stub)
    return paper, source or page


def _lacks_pdf(root: Path, paper: Paper, key: str) -> bool:
    return bool(paper.arxiv) and not sources.stored(root, key)


def _try_fetch_pdf(root: Path, paper: Paper, notify: Notifier) -> Source | None:
    try:
        return Source(services.fetch_preprint_pdf(root, paper), ".pdf")
    except (web.ServiceUnavailableError, web.PaperNotFoundError) as error:
        notify(
            f"The PDF of {paper.identifier} was not stored ({error}). Try: research-paper --refresh"
        )
        return None


def add_paper(
    root: Path,
    stub: Paper,
    source: Source | None,
    *,
    overrides: Paper,
    note: str,
    key: str,
    notify: Notifier,
) -> catalogue.RecordResult:
    """Record the paper. The user's `overrides` take precedence over fetched metadata."""
    sha256 = source.sha256 if source else ""
    query = replace(overrides.with_defaults(stub), sha256=sha256)
    existing_entry = catalogue.find_reference(root, query)
    stub_ids = bibtex.get_canonical_ids(stub.to_bibtex_fields())
    if existing_entry and existing_entry.canonical_ids.isdisjoint(stub_ids):
        existing_entry = None  # a new identifier: its metadata decides whether it is that paper
    paper, was_fetched = stub, False
    if stub.identifier and not (existing_entry and not existing_entry.fields.get("pending")):
        try:
            paper, source = _fetch_metadata(root, stub, source)
            was_fetched = True
        except web.PaperNotFoundError as error:
            raise SecdevError(
                f"There is no paper {stub.identifier}: {error}.", "Check the identifier."
            ) from None
        except web.ServiceUnavailableError as error:
            if not overrides.title:
                paper = replace(stub, pending=bibtex.PENDING_METADATA)
                notify(f"No metadata for now ({error}). Later, run: research-paper --refresh")
    paper = replace(overrides.with_defaults(paper), pending=paper.pending)
    result = catalogue.record_paper(root, paper, note=note, source=source, key=key)
    if was_fetched:
        if _lacks_pdf(root, paper, result.key) and (pdf := _try_fetch_pdf(root, paper, notify)):
            catalogue.record_paper(root, paper, source=pdf, key=result.key)
        if existing_entry:
            result = result._replace(key=catalogue.merge_duplicate(root, result.key))
        refresh_pending(root, notify, limit=3)
    return result


def _fetch_batch(root: Path, stubs: list[Paper]) -> dict[str, Paper]:
    """Fetch many preprints in one request. The caller requests omitted ones individually."""
    arxiv_ids = [stub.arxiv + stub.version for stub in stubs if stub.arxiv]
    del arxiv_ids[services.ARXIV_BATCH_SIZE :]
    try:
        return services.fetch_preprints(root, arxiv_ids) if len(arxiv_ids) > 1 else {}
    except web.ServiceUnavailableError:
        return {}


def refresh_pending(root: Path, notify: Notifier, limit: int | None = None) -> int:
    """Fill in pending entries, and return how many of those tried are still pending."""
    states = [bibtex.PENDING_METADATA] + ([] if limit else [bibtex.PENDING_NOT_FOUND])
    pending_entries = (
        r for r in catalogue.read_references(root) if r.fields.get("pending") in states
    )
    stubs = {
        reference.key: catalogue.extract_identifiers(reference)
        for reference in islice(pending_entries, limit)
    }
    preprints, failure_count = _fetch_batch(root, list(stubs.values())), 0
    for key, stub in stubs.items():
        try:
            if stub.arxiv in preprints:
                paper, source = preprints[stub.arxiv], None
            else:
                paper, source = _fetch_metadata(root, stub, None)
        except (web.PaperNotFoundError, web.ServiceUnavailableError) as error:
            if isinstance(error, web.PaperNotFoundError):
                catalogue.record_paper(
                    root, replace(stub, pending=bibtex.PENDING_NOT_FOUND), key=key
                )
            notify(f"{key} is still without metadata: {error}.")
            failure_count += 1
            continue
        if _lacks_pdf(root, paper, key):
            source = _try_fetch_pdf(root, paper, notify)
        catalogue.record_paper(root, paper, source=source, key=key)
        final_key = catalogue.merge_duplicate(root, key)
        if final_key == key:
            notify(f"Filled in {key}: {paper.title}")
        else:
            notify(f"{key} is {final_key}; merged them.")
    return failure_count


def fetch_missing_pdfs(root: Path, notify: Notifier) -> int:
    """Git does not track sources, so a fresh clone has none. Return the failure count."""
    failure_count = 0
    for reference in catalogue.read_references(root):
        stub = catalogue.extract_identifiers(reference)
        if not reference.fields.get("pending") and _lacks_pdf(root, stub, reference.key):
            if pdf := _try_fetch_pdf(root, stub, notify):
                catalogue.record_paper(root, stub, source=pdf, key=reference.key)
            failure_count += not pdf
    return failure_count
