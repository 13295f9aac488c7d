"""Benchmarks print ratios; they never fail on a time. Run them with `invoke bench`."""

import statistics
import time

import pytest

_ROWS = []


def timed(work):
    """Turn `work` into a measurement of its wall time."""

    def measure():
        start = time.perf_counter()
        work()
        return time.perf_counter() - start

    return measure


def _figure(value, unit):
    if unit == "s" and value < 10:
        return f"{1000 * value:.0f} ms"
    return f"{value:.0f} {unit}" if value >= 100 else f"{value:.3g} {unit}"


class Comparison:
    timed = staticmethod(timed)

    def __call__(self, work, ours, peer, *, beside, target, rounds=9, unit="s", at_least=False):
        """Alternate two measurements, so that a drift in the machine's speed hits both."""
        pairs = [(ours(), peer()) for _ in range(rounds)]
        self.record(work, pairs, beside=beside, target=target, unit=unit, at_least=at_least)

    def record(self, work, pairs, *, beside, target, unit="s", at_least=False):
        """Report pairs of (our figure, the peer's) that were measured elsewhere."""
        ratios = [ours / peer for ours, peer in pairs]
        ratio = statistics.median(ratios)
        ours, peer = (_figure(statistics.median(side), unit) for side in zip(*pairs, strict=True))
        spread = f"{ratio:.3g}x ({min(ratios):.3g} to {max(ratios):.3g})"
        met = ratio >= target if at_least else ratio <= target
        goal = f"{'>=' if at_least else '<='} {target:g}x"
        _ROWS.append((work, ours, f"{beside}: {peer}", spread, goal, "met" if met else "MISSED"))

    def absolute(self, work, values, *, target, unit):
        """Report figures that have a ceiling and no peer."""
        value = statistics.median(values)
        spread = f"{_figure(min(values), unit)} to {_figure(max(values), unit)}"
        verdict = "met" if value <= target else "MISSED"
        _ROWS.append(
            (work, _figure(value, unit), "", spread, f"<= {_figure(target, unit)}", verdict)
        )


@pytest.fixture(scope="session")
def compare():
    return Comparison()


def pytest_terminal_summary(terminalreporter):
    if _ROWS:
        table = [("Work", "secdev", "Beside", "Median (range)", "Target", ""), *_ROWS]
        widths = [max(map(len, column)) for column in zip(*table, strict=True)]
        terminalreporter.section("speed")
        for row in table:
            terminalreporter.line("  ".join(map(str.ljust, row, widths, strict=False)).rstrip())
