"""Print pip constraints that hold each library at the oldest version that pyproject.toml allows."""

import re
import tomllib
from pathlib import Path

PYPROJECT = Path(__file__).parents[2] / "pyproject.toml"
LOWER_BOUND = re.compile(r"(?P<name>[\w.-]+)(\[.*\])?.*>=(?P<version>[\d.]+)")

project = tomllib.loads(PYPROJECT.read_text(encoding="utf-8"))["project"]
for requirements in (project["dependencies"], *project["optional-dependencies"].values()):
    for bound in filter(None, map(LOWER_BOUND.match, requirements)):
        print(f"{bound['name']}=={bound['version']}")
