"""The size of an optimizer in tokens, which decides the `simpler` verdict.

Comments and docstrings are free. Literals and data files are counted by length, since a single
one can hold a whole program or table.
"""

import io
import math
import re
import tokenize
from collections.abc import Iterator, Mapping
from pathlib import PurePosixPath
from typing import NamedTuple

_BYTES_PER_TOKEN = {"NAME": 32, "OP": 32, "NUMBER": 4}  # 1 for strings and all other kinds
_PYTHON_LAYOUT = {tokenize.NEWLINE, tokenize.INDENT, tokenize.DEDENT, tokenize.ENDMARKER}
_PLAIN_STRING_START = re.compile(r"[rRuU]?['\"]")  # an f-string runs code, so is no docstring
_C_SUFFIXES = {".c", ".h", ".cc", ".cpp", ".hpp", ".cu"}
_C_TOKEN = re.compile(
    r"""(?P<COMMENT>//.*|/\*(?s:.*?)(?:\*/|\Z))"""
    r"""|(?P<STRING>"(?:\\.|[^"\\\n])*+"?|'(?:\\.|[^'\\\n])*+'?)"""
    r"""|(?P<NUMBER>\d[\w.]*)|(?P<NAME>\w+)|(?P<OP>\S)"""
)
# With these names, code can read its own comments and docstrings as data.
_SOURCE_ACCESS_NAMES = {
    *("__doc__", "__file__", "__loader__", "__spec__", "inspect", "linecache", "pkgutil"),
    *("open", "fopen", "read_text", "read_bytes", "loadtxt", "genfromtxt", "fromfile", "read_csv"),
}
_DYNAMIC_EXECUTION_NAMES = {"exec", "eval", "marshal", "runpy"}


class _Token(NamedTuple):
    kind: str  # a name from `tokenize.tok_name`; docstrings are COMMENT
    text: str


class CodeSize(NamedTuple):
    token_count: int
    comments: frozenset[str]
    reads_source: bool
    executes_strings: bool

    def count_tokens_against(self, best: CodeSize) -> int:
        """The size to compare with `best.token_count`, with no credit for code that was hidden."""
        token_count = self.token_count
        if self.reads_source or self.executes_strings:
            token_count += sum(len(text.encode()) for text in self.comments - best.comments)
        if self.executes_strings and not best.executes_strings:  # the strings may be compressed
            return max(token_count, best.token_count)
        return token_count


def measure_code(files: Mapping[str, bytes]) -> CodeSize:
    token_count, comments = 0, set()
    reads_source = executes_strings = False
    for path, content in files.items():
        try:
            tokens = list(_tokenize_file(PurePosixPath(path).suffix, content))
        except SyntaxError, ValueError, tokenize.TokenError:
            token_count += len(content)
            continue
        previous_text = ""
        for kind, text in tokens:
            if kind == "COMMENT":
                comments.add(text)
                continue
            token_count += math.ceil(len(text.encode()) / _BYTES_PER_TOKEN.get(kind, 1))
            reads_source |= text.strip("'\"") in _SOURCE_ACCESS_NAMES
            # An attribute, as in `model.eval()`, is not the built-in function.
            executes_strings |= text in _DYNAMIC_EXECUTION_NAMES and previous_text != "."
            previous_text = text
    return CodeSize(token_count, frozenset(comments), reads_source, executes_strings)


def _tokenize_file(suffix: str, content: bytes) -> Iterator[_Token]:
    """Raise ValueError, or an error of `tokenize`, if the file is data and not source code."""
    text = content.decode("utf-8-sig").replace("\r\n", "\n").replace("\r", "\n")
    if suffix == ".py":
        # Under an encoding such as unicode_escape, Python finds code inside a comment.
        encoding, _ = tokenize.detect_encoding(io.BytesIO(text.encode()).readline)
        if encoding not in ("utf-8", "utf8", "ascii", "iso-8859-1") or "\0" in text:
            raise ValueError(f"the source is not plain text in {encoding}")
        return _tokenize_python(text)
    if suffix in _C_SUFFIXES:
        return (_Token(match.lastgroup or "", match[0]) for match in _C_TOKEN.finditer(text))
    if suffix == ".md":
        return (_Token("COMMENT", line) for line in text.splitlines())
    raise ValueError(f"there is no tokenizer for the suffix {suffix!r}")


def _tokenize_python(source: str) -> Iterator[_Token]:
    statement: list[_Token] = []
    for token in tokenize.generate_tokens(io.StringIO(source).readline):
        if token.type == tokenize.ERRORTOKEN:
            raise ValueError(f"invalid token in line {token.start[0]}")
        if token.type == tokenize.COMMENT:
            yield _Token("COMMENT", token.string)
        elif token.type in _PYTHON_LAYOUT or token.exact_type == tokenize.SEMI:
            is_docstring = all(
                kind == "STRING" and _PLAIN_STRING_START.match(text) for kind, text in statement
            )
            yield from (_Token("COMMENT" if is_docstring else k, text) for k, text in statement)
            statement = []
        elif token.type != tokenize.NL:
            statement.append(_Token(tokenize.tok_name[token.type], token.string))
