import base64
import zlib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from secdev_newton.optimizer.host.code_size import measure_code

CODE = "def optimize(x):\n" + "".join(f"    x = x * {n} + 1\n" for n in range(200))
ONE_LINE_CODE = "; ".join(f"x = {n} + 1" for n in range(400))
COMPRESSED_CODE = base64.b85encode(zlib.compress(CODE.encode()))


def measure_files(files):
    return measure_code({name: text.encode() for name, text in files.items()})


def count_tokens(source, name="optimizer.py"):
    return measure_files({name: source}).token_count


def test_comments_docstrings_and_layout_are_free():
    explained = "'''What.\n\nWhy.\n'''\ndef f(x):  # how\n    r\"More.\"\n    return x + 1\n"
    assert count_tokens(explained) == count_tokens("def f(x): return x+1") == 10
    assert count_tokens("\ufeff" + explained.replace("\n", "\r\n")) == 10
    assert count_tokens("a = 1; long_name = 2") == count_tokens("a = 1\nb = 2\n") == 6


def test_c_directives_are_code_and_c_comments_are_free():
    assert count_tokens("#define N 3 // why\n/* how\n */", "a.c") == 4
    assert count_tokens('f("//", g);', "a.c") == 10


@pytest.mark.parametrize(
    "files",
    [
        pytest.param({"a.py": f"s = '#'; {ONE_LINE_CODE}"}, id="hash in a string"),
        pytest.param({"a.py": f"# comment\r{ONE_LINE_CODE}"}, id="carriage return"),
        pytest.param({"a.py": f'f(\n"""{CODE}"""\n)'}, id="string that resembles a docstring"),
        pytest.param({"a.py": f'f"{{[{"g(1, 2), " * 300}]}}"'}, id="f-string statement"),
        pytest.param({"a.py": f"t = '{'a1' * 2000}'"}, id="data in a string"),
        pytest.param({"a.py": f"t = 0x{'a1' * 4000}"}, id="data in a number"),
        pytest.param({"a.py": "import b", "b.bin": "a1" * 2000}, id="data file"),
        pytest.param({"a.py": f'"""{CODE}"""\nf(__doc__)'}, id="docstring as data"),
        pytest.param({"a.py": f"#{ONE_LINE_CODE}\nf(open('a.py'))"}, id="comment as data"),
        pytest.param({"a.py": "f(open('a.md'))", "a.md": CODE}, id="Markdown as data"),
        pytest.param({"a.py": f"exec(unpack({COMPRESSED_CODE!r}))"}, id="compressed"),
        pytest.param({"a.py": f"# coding: unicode_escape\n#\\n{ONE_LINE_CODE}"}, id="encoding"),
    ],
)
def test_hidden_code_or_data_is_not_smaller(files):
    best = measure_files({"a.py": CODE})
    shorter = measure_files({"a.py": CODE.replace(" + 1", "", 1) + "# " + "Why. " * 999})
    assert shorter.count_tokens_against(best) == best.token_count - 2
    assert measure_files(files).count_tokens_against(best) >= best.token_count


def test_unchanged_comments_stay_free_in_code_that_reads_files():
    source = "# A long explanation.\nload(__file__)\nx = 1\n"
    best = measure_files({"a.py": source})
    assert measure_files({"a.py": source.replace("x = 1", "")}).count_tokens_against(best) == 4


@given(st.sampled_from(["a.py", "a.c", "a.md"]), st.binary() | st.text("f'\"\\#{}(\n \t1é\0"))
def test_any_content_has_a_size_of_at_most_its_length(name, content):
    content = content.encode() if isinstance(content, str) else content
    assert 0 <= measure_code({name: content}).token_count <= len(content)
