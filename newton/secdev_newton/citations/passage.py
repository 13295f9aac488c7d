"""A part of a source that reads continuously."""

from bisect import bisect_right
from collections.abc import Sequence

from secdev_newton.citations import normalization


class Passage:
    def __init__(self, text: str, unit: str = "line", page_numbers: Sequence[int] = ()) -> None:
        """`page_numbers` has the page of each line. Without it, locations are line numbers."""
        self.text, self.line_offsets = normalization.join_lines(
            normalization.normalize_characters(text).split("\n")
        )
        self._unit = unit
        self._page_numbers = page_numbers or range(1, len(self.line_offsets) + 1)

    def format_location(self, start: int, end: int) -> str:
        first, last = (
            self._page_numbers[bisect_right(self.line_offsets, offset) - 1]
            for offset in (start, end - 1)
        )
        return f"{self._unit} {first}" if first == last else f"{self._unit}s {first}–{last}"

    def extract_context(self, start: int, end: int, margin: int) -> str:
        """Return the text from `start` to `end`, plus about `margin` characters of whole words."""
        left = self.text.rfind(" ", max(0, start - margin - 40), max(0, start - margin) + 1)
        right = self.text.find(" ", end + margin, end + margin + 40)
        left = left + 1 if left >= 0 else max(0, start - margin - 40)
        return normalization.to_display_text(
            self.text[left : right if right >= 0 else end + margin + 40]
        )
