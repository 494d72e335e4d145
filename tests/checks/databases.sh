#!/usr/bin/env bash
# Runs tests/reading/test_database.py on a throwaway PostgreSQL, reached through a socket in a temporary folder, and on local Spark.
set -euo pipefail
programs=$(printf '%s\n' /usr/lib/postgresql/*/bin | sort -V | tail -n 1)
PATH="$programs:$PATH"
command -v initdb >/dev/null || { echo "Install PostgreSQL's server first: apt-get install postgresql" >&2; exit 2; }

folder=$(mktemp -d)
as_owner() { if [ "$(id -u)" = 0 ]; then (cd / && runuser -u postgres -- env PATH="$PATH" "$@"); else "$@"; fi; }
[ "$(id -u)" != 0 ] || chown postgres "$folder" # PostgreSQL refuses to run as root
trap 'as_owner pg_ctl -D "$folder/data" -m fast stop >/dev/null; rm -rf "$folder"' EXIT
as_owner initdb -D "$folder/data" -U tester -A trust >/dev/null
as_owner pg_ctl -D "$folder/data" -l "$folder/log" -o "-c listen_addresses= -k $folder" -w start >/dev/null

PGHOST=$folder SPARK_LOCAL_IP=127.0.0.1 SURVIVORSHIP_ENGINES="${SURVIVORSHIP_ENGINES:-postgres://tester@/postgres spark}" \
  "${PYTEST:-pytest}" -q tests/reading/test_database.py "$@"
