"""Print the packages that dpkg does not know of."""

import json
from glob import glob
from importlib.metadata import distributions
from pathlib import Path

for kind, pattern in (
    ("python", "/usr/local/lib/python3*/dist-packages"),
    ("python", "/opt/secdev-python/agent/lib/python3.??/site-packages"),
    ("runtime", "/opt/secdev/lib/python3*/site-packages"),
):
    for distribution in distributions(path=glob(pattern)):
        print(kind, distribution.name, distribution.version, sep="\t")

for metadata_path in (
    *Path("/opt/conda").glob("conda-meta/*.json"),
    *Path("/opt/secdev-python").glob("3.*/conda-meta/*.json"),
):
    package = json.loads(metadata_path.read_bytes())
    print("conda", package["name"], package["version"], sep="\t")

for root in ("/opt/npm", "/opt/conda/lib/node_modules"):
    for metadata_path in Path(root).rglob("package.json"):
        parent_directory = metadata_path.parent.parent
        if (
            parent_directory.parent if parent_directory.name.startswith("@") else parent_directory
        ).name == "node_modules":
            package = json.loads(metadata_path.read_bytes())
            print("npm", package["name"], package["version"], sep="\t")
