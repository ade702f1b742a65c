name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  test:
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - name: Install the Rust that Cargo.toml names
        run: |
          version=$(sed -n 's/^rust-version = "\(.*\)"$/\1/p' Cargo.toml)
          rustup toolchain install "$version" --profile minimal --component clippy,rustfmt
          rustup default "$version"
      # The deployment checks install their tools with it.
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
      - name: Put micromamba on root's PATH
        run: sudo install ~/micromamba-bin/micromamba /usr/local/bin
      - run: bash .ci/run
        env:
          # A runner has no public data sets, so the tests on real data are left out.
          DBSO_DATA: none
