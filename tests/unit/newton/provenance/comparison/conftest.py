from tests.support.comparison import compare_contents  # noqa: F401
