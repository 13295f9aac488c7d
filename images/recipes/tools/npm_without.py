"""Mark the optional packages named on stdin as unfit for Linux, so that `npm ci` skips them."""

import json
import sys
from pathlib import Path

path = Path(sys.argv[1])
lock = json.loads(path.read_text())
for name in sys.stdin.read().split():
    entry = lock["packages"].get(f"node_modules/{name}", {})
    if not entry.get("optional"):
        sys.exit(f"error: npm_without names {name}, which is no optional dependency.")
    entry["os"] = ["!linux"]
path.write_text(json.dumps(lock, indent=2))
