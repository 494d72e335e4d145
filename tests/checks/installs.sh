#!/usr/bin/env bash
# Installs from a built wheel, and from this checkout's last commit by its git URL, and runs each command elsewhere.
set -euo pipefail
checkout=$PWD
folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT
cd "$folder"
"${PYTHON:-python3}" -m venv venv
venv/bin/pip wheel -q --no-deps -w wheel "$checkout"
# uv fetches the libraries far sooner. The package itself is installed by pip, as a user's is.
[ -z "${UV:-}" ] || "$UV" pip install -q --python venv -r "$checkout/pyproject.toml"

for source in wheel/*.whl "git+file://$checkout"; do
  venv/bin/pip install -q "$source"
  venv/bin/survivorship report --html report.html | grep -F "of runs succeed" >/dev/null
  venv/bin/survivorship tokens | grep -F "1,200 calls" >/dev/null
  venv/bin/survivorship notebooks course >/dev/null
  for file in report.html course/data/ledger.csv "$checkout"/notebooks/*.ipynb; do
    [ -s "${file/#"$checkout"\/notebooks/course}" ] || { echo "Missing: $file" >&2; exit 1; }
  done
  rm -r course report.html
  venv/bin/pip uninstall -q -y survivorship
  echo "Installed and ran: ${source%%:*}"
done
