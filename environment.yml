name: survivorship
channels:
  - conda-forge
dependencies:
  - python>=3.11
  - ipywidgets>=8.1
  - jinja2>=3.1
  - jupyterlab>=4.2
  - lazy-loader>=0.4
  - lifelines>=0.30.0
  - matplotlib-base>=3.8
  - nbval>=0.11
  - numpy>=1.26
  - pandas>=2.2
  - pyarrow>=18
  - python-calamine>=0.3
  - scipy>=1.11
  - typer>=0.16
  - pip
  - pip:
      - -e .
