name: CI

on: [push, pull_request]

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-python@v7
        with:
          python-version: |
            3.15
            3.14
      - uses: actions/setup-node@v7
        with:
          node-version: 26
      - run: bash .ci/run

  other-systems:
    runs-on: ${{ matrix.system }}
    strategy:
      fail-fast: false
      matrix:
        system: [windows-latest, macos-latest]
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-python@v7
        with:
          python-version-file: .python-version
      - run: python -m pip install ".[test]"
      - run: python .ci/installed.py pygraphviz onnx onnxruntime openvino
      - run: python -m pip install -e ".[test]"
      - run: python -m pytest

  # These two platforms have no wheel of pygraphviz.
  windows-on-arm:
    runs-on: windows-11-arm
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-python@v7
        with:
          python-version-file: .python-version
      - run: python -m pip install ".[onnxruntime]"
      - run: python .ci/installed.py onnx onnxruntime

  alpine:
    runs-on: ubuntu-latest
    container: python:3.15-alpine
    steps:
      - uses: actions/checkout@v7
      - run: python -m pip install .
      - run: python .ci/installed.py
