"""Print pip constraints that hold each library at the oldest version that pyproject.toml allows."""

import re
import tomllib
from pathlib import Path

PYPROJECT = Path(__file__).parents[2] / "pyproject.toml"
LOWER_BOUND = re.compile(r"(?P<name>[\w.-]+)(\[.*\])?.*>=(?P<version>[\d.]+)")

project = tomllib.loads(PYPROJECT.read_text(encoding="utf-8"))["project"]
extras = project["optional-dependencies"]
for requirement in [*project["dependencies"], *extras["database"], *extras["course"]]:
    bound = LOWER_BOUND.match(requirement)
    if bound is None:
        raise SystemExit(f"pyproject.toml gives {requirement} no lower bound.")
    print(f"{bound['name']}=={bound['version']}")
