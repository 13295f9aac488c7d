import ast
from importlib.resources import files


def test_the_remote_programs_are_python_3_6_and_stand_alone():
    sources = [path for path in files("secdev_einstein.remote").iterdir() if path.suffix == ".py"]
    assert sources
    for source in sources:
        for node in ast.walk(ast.parse(source.read_text(), source, feature_version=(3, 6))):
            if isinstance(node, ast.ImportFrom) and not node.level:
                assert not node.module.startswith(("secdev", "__future__")), source
