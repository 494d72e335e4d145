name: CI

on:
  push:
    branches: [main]
  pull_request:
  schedule:
    - cron: "17 5 1 * *" # monthly, to catch changes in the libraries

permissions:
  contents: read

jobs:
  check:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0 # the install check clones this checkout
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - run: bash .ci/run
