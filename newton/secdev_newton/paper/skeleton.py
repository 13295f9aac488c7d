"""The LaTeX template of an outline."""

from pathlib import Path

from secdev.common.storage import create_directory, write_atomically
from secdev_newton import scaffold
from secdev_newton.paper import outline as outlines
from secdev_newton.record import files


def write_skeleton(root: Path, outline_name: str) -> tuple[list[str], list[str]]:
    """Return the written and the kept paths. Only an unmodified scaffold main.tex is replaced."""
    outline = outlines.load_outline(root, outline_name)
    label = scaffold.Setup.load_installed(root).label
    values = {"outline": outline, "outline_name": outline_name}
    texts = {
        name: scaffold.render_template(f"{name}.j2", **values)
        for name in (outlines.MAIN, outlines.KEY_SENTENCES)
    }
    for section in outline.sections:
        texts[section.file] = scaffold.render_template("paper/section.tex.j2", section=section)
    scaffold_text = scaffold.render_template(f"scaffold/common/{outlines.MAIN}.j2", label=label)
    # A scaffold from before research-value lacks these lines.
    earlier_text = scaffold_text.replace(scaffold.render_template("clauses/values.tex"), "")
    replaceable_texts = ("", scaffold_text, earlier_text)
    with files.writing(root):
        kept = [name for name in texts if files.read_text(root / name) not in replaceable_texts]
        written = [name for name in texts if name not in kept]
        for name in written:
            create_directory((root / name).parent)
            write_atomically(root / name, texts[name])
    return written, kept
