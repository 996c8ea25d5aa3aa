# The README's two commands, on each system.
name: systems

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

jobs:
  readme:
    strategy:
      fail-fast: false
      matrix:
        include:
          - { os: ubuntu-latest, python: python3 }
          - { os: macos-latest, python: python3 }
          - { os: windows-latest, python: python }
    runs-on: ${{ matrix.os }}
    timeout-minutes: 90
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
          cache: pip
      - if: runner.os == 'macOS'
        run: brew install libomp
      - name: Install, and open the app
        run: |
          ${{ matrix.python }} run.py --help
          ${{ matrix.python }} run.py --no-browser --port 8501 --workspace "$RUNNER_TEMP/workspace" &
          curl --fail --silent --retry 60 --retry-delay 2 --retry-connrefused http://127.0.0.1:8501/_stcore/health
          kill $!
      - name: Test
        # Without CI, the tests of the browser and of PostgreSQL skip where a runner lacks those programs.
        run: env -u CI ${{ matrix.python }} run.py test
