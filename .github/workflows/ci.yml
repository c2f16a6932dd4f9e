name: CI

on:
  push:
    branches: [main]
  pull_request:
  workflow_call:

permissions:
  contents: read

jobs:
  checks:
    runs-on: ubuntu-24.04
    # A Debian container gives the suites root, Debian's packages and network namespaces.
    container:
      image: rust:1.95-bookworm
      options: --privileged
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v6
        with:
          # The API is compared with a released commit.
          fetch-depth: 0
      # The container's root does not own the checkout.
      - run: git config --global --add safe.directory "$GITHUB_WORKSPACE"
      - uses: taiki-e/install-action@v2
        with:
          tool: cargo-semver-checks@0.51.0
      - run: rustup component add clippy rustfmt
      - uses: mamba-org/setup-micromamba@v3
        with:
          init-shell: none
      - run: bash .ci/run
