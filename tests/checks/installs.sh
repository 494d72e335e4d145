#!/usr/bin/env bash
# Installs from a built wheel, and from this checkout's last commit by its git URL, and runs each command elsewhere.
set -euo pipefail
checkout=$PWD
folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT
cd "$folder"
"${PYTHON:-python3}" -m venv venv
venv/bin/pip wheel -q --no-deps -w wheel "$checkout"

for source in wheel/*.whl "git+file://$checkout"; do
  venv/bin/pip install -q "$source"
  venv/bin/survivorship report --html report.html | grep -F "of runs succeed" >/dev/null
  venv/bin/survivorship tokens | grep -F "A cap of" >/dev/null
  venv/bin/survivorship notebooks course >/dev/null
  [ "$(ls course/*.ipynb | wc -l)" = 8 ] && [ -s course/data/ledger.csv ] && [ -s report.html ] || { echo "Files are missing" >&2; exit 1; }
  rm -r course report.html
  venv/bin/pip uninstall -q -y survivorship
  echo "Installed and ran: ${source%%:*}"
done
