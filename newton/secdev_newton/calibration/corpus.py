"""Loads a corpus directory, and checks that the cases of each pair are matched."""

import os
import re
from bisect import bisect_right
from difflib import SequenceMatcher
from pathlib import Path, PurePath

import msgspec

from secdev.common import safe_path
from secdev.common.errors import SecdevError
from secdev.common.schema import decode_settings
from secdev.common.yaml_file import MAX_BYTES, load_mapping, parse_mapping
from secdev_newton.calibration import cases
from secdev_newton.calibration.cases import Case, Corpus, Files, Label, Name, Version

LISTING_FILE = "corpus.yaml"
SPENT_FILE = "SPENT"
MIN_SIMILARITY = 0.7  # the fraction of words that the cases of a pair must share
MAX_SIZE_ACCURACY = 0.8

Locations = list[tuple[str, int, int]]


class _Pair(msgspec.Struct):
    sound: str
    flawed: str
    flaw: str
    locations: list[str] = msgspec.field(default_factory=list, name="place")


class _Listing(msgspec.Struct):
    version: Version
    pairs: dict[Name, _Pair]
    flaws: dict[Name, str] = {}


def load_default_flaws() -> dict[str, str]:
    return load_mapping(Path(__file__).with_name("flaws.yaml"))


def _read_text(directory: Path, name: str, limit: int) -> str:
    """Normalize line endings and byte order marks, which could reveal a case's label."""
    try:
        text = safe_path.read_file(directory, name, limit).decode("utf-8-sig")
    except UnicodeDecodeError:
        raise SecdevError(
            f"{directory / name} is not UTF-8 text.", "A case is made of text."
        ) from None
    except OSError as error:
        hint = "A corpus is made of plain files below its directory, with no links."
        raise SecdevError(f"{directory / name} cannot be read: {error.strerror}.", hint) from None
    return text.replace("\r\n", "\n").rstrip("\n") + "\n"


def list_case_sources(directory: Path, origin: str) -> dict[str, str]:
    """Map the name that the reviewer sees for each of a case's files to its path in the corpus."""
    if PurePath(origin).is_absolute() or ".." in PurePath(origin).parts or "\0" in origin:
        raise SecdevError(f"{origin!r} does not lie in the corpus directory.", "Move it there.")
    if not (directory / origin).is_dir():
        return {"case" + PurePath(origin).suffix: origin}
    paths = (
        path for path in (directory / origin).rglob("*") if not path.is_dir() or path.is_symlink()
    )
    return {
        os.path.relpath(path, directory / origin): os.path.relpath(path, directory)
        for path in sorted(paths)
    }


def _read_case_files(directory: Path, origin: str) -> Files:
    names = list_case_sources(directory, origin)
    if not 0 < len(names) <= cases.MAX_FILES:
        raise SecdevError(
            f"{origin} has {len(names)} files.", f"Give a case 1 to {cases.MAX_FILES}."
        )
    files = {
        name: _read_text(directory, path, cases.MAX_CASE_BYTES) for name, path in names.items()
    }
    if len(cases.encode_canonical(files)) > cases.MAX_CASE_BYTES:
        raise SecdevError(f"{origin} is larger than 2 MiB.", "Shorten the case.")
    return files


def _find_differences(name: str, sound: Files, flawed: Files) -> Locations:
    """Return the flawed case's changed lines; for a deletion, the two lines around it."""
    if sound.keys() != flawed.keys():
        raise SecdevError(f"The cases of {name} differ in file names.", "Give both the same ones.")
    locations: Locations = []
    changed = total = 0
    for file in sound:
        old, new = sound[file].split("\n"), flawed[file].split("\n")
        total += len(sound[file].split()) + len(flawed[file].split())
        opcodes = SequenceMatcher(None, old, new).get_opcodes()
        for kind, old_start, old_end, new_start, new_end in opcodes:
            before = " ".join(old[old_start:old_end]).split()
            after = " ".join(new[new_start:new_end]).split()
            if kind == "equal" or before == after:
                continue
            if new_end > new_start:
                locations.append((file, new_start + 1, new_end))
            else:
                locations.append((file, max(new_start, 1), new_start + 1))
            matching_blocks = SequenceMatcher(None, before, after).get_matching_blocks()
            changed += len(before) + len(after) - 2 * sum(block.size for block in matching_blocks)
    if not locations:
        raise SecdevError(f"The cases of {name} say the same.", "Plant the flaw in one of them.")
    if 1 - changed / total < MIN_SIMILARITY:
        raise SecdevError(
            f"The cases of {name} share {1 - changed / total:.0%} of their words, so are no match.",
            "Copy the sound case, and change only what makes the flaw.",
        )
    return locations


def _parse_location(name: str, text: str, flawed: Files) -> tuple[str, int, int]:
    match = re.fullmatch(r"(?:(.+):)?([0-9]{1,7})(?:-([0-9]{1,7}))?", text)
    file = match and (match[1] or (len(flawed) == 1 and next(iter(flawed))))
    if match and file and file in flawed:
        first, last = int(match[2]), int(match[3] or match[2])
        if 1 <= first <= last <= flawed[file].count("\n"):
            return file, first, last
    raise SecdevError(
        f"The place {text} is not in {name}.", "Write it like 12-14 or methods.md:12."
    )


def _load_pair(directory: Path, name: str, pair: _Pair, flaws: dict[str, str]) -> list[Case]:
    flaw, origins = pair.flaw, [pair.sound, pair.flawed]
    if flaw not in flaws:
        raise SecdevError(
            f"{name} has the unknown flaw {flaw}.", f"Use one of: {', '.join(flaws)}."
        )
    sound, flawed = (_read_case_files(directory, origin) for origin in origins)
    locations = _find_differences(name, sound, flawed)
    if pair.locations:
        locations = [_parse_location(name, text, flawed) for text in pair.locations]
    is_directory = (directory / origins[1]).is_dir()
    if (directory / origins[0]).is_dir() != is_directory:
        raise SecdevError(f"{name} pairs a file with a directory.", "Make both the same.")
    label = Label(pair=name, flaw=flaw, places=locations, origin=origins[1], is_folder=is_directory)
    sound_label = Label(pair=name, flaw="", places=[], origin=origins[0], is_folder=is_directory)
    return [Case(label=sound_label, files=sound), Case(label=label, files=flawed)]


def _check_blinding(all_cases: list[Case]) -> None:
    pair_by_fingerprint: dict[str, str] = {}
    for case in all_cases:
        fingerprint, pair = cases.compute_fingerprint(case["files"]), case["label"]["pair"]
        if fingerprint in pair_by_fingerprint:
            other_pair = pair_by_fingerprint[fingerprint]
            message = f"{other_pair} and {pair} hold the same case, which would count twice."
            raise SecdevError(message, "Give each pair a text of its own.")
        pair_by_fingerprint[fingerprint] = pair
    sizes = [sum(len(text.encode()) for text in case["files"].values()) for case in all_cases]
    sound, flawed = sorted(sizes[::2]), sorted(sizes[1::2])
    gap = max(abs(bisect_right(sound, size) - bisect_right(flawed, size)) for size in sizes)
    if len(sound) >= 5 and (accuracy := 0.5 + gap / len(sizes)) > MAX_SIZE_ACCURACY:
        message = f"Size alone tells sound from flawed in {accuracy:.0%} of the cases."
        raise SecdevError(message, "Even out the lengths within each pair.")


def load_corpus(directory: Path) -> Corpus:
    if (directory / SPENT_FILE).exists():
        raise SecdevError(f"{directory} is spent: its labels have been seen.", "Write new cases.")
    listing = _read_text(directory, LISTING_FILE, MAX_BYTES)
    source = directory / LISTING_FILE
    settings = decode_settings(parse_mapping(listing, str(source)), _Listing, source)
    flaws, pairs = settings.flaws or load_default_flaws(), settings.pairs
    if not 0 < len(pairs) <= cases.MAX_PAIRS:
        raise SecdevError(f"The corpus has {len(pairs)} pairs.", f"Give it 1 to {cases.MAX_PAIRS}.")
    all_cases: list[Case] = []
    size = 0
    for name, pair in pairs.items():
        all_cases += _load_pair(directory, name, pair, flaws)
        size += len(cases.encode_canonical(all_cases[-2:]))
        if size > cases.MAX_CORPUS_BYTES:
            raise SecdevError("The corpus is larger than 32 MiB.", "Split it.")
    _check_blinding(all_cases)
    return Corpus(listing=listing, flaws=flaws, cases=all_cases)
