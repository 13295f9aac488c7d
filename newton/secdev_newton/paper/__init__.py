"""The paper contract: outlines, the LaTeX skeleton of an outline, and the structural checks."""
