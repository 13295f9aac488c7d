"""Container engines. No other package builds an engine's arguments or tests its name.

To add an engine, implement `base.ContainerEngine` and `base.ImageStore` in a module of its own,
and list the class in `selection.py`.
"""
