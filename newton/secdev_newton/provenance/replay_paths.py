"""The paths that replay shares with other packages. Every start imports this module."""

from secdev.protocol import layout

RECORD_DIRECTORY = layout.RUN / "replay"
BUNDLE_VERSIONS_DIRECTORY = "secdev-export/versions"  # relative to an exported bundle
