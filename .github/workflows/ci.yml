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
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0 # the install check clones this checkout
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - run: bash .ci/run

  # The set-up that the README gives for conda, on each kind of laptop that a workshop brings.
  conda:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, macos-latest, windows-latest]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 40
    defaults:
      run:
        shell: bash -el {0} # a login shell, in which conda's environment is active
    steps:
      - uses: actions/checkout@v5
      - uses: conda-incubator/setup-miniconda@v3
        with:
          miniforge-version: latest
          conda-remove-defaults: true
          environment-file: environment.yml
          activate-environment: survivorship
      - name: Run the report with only what conda installed
        run: survivorship report
      - name: Run the notebooks, and compare their outputs
        run: python -m pytest -q --nbval --nbval-current-env notebooks
      - run: python -m pip install -e ".[database,test]"
      - run: python -m pytest -q
