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
  linux:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    # A container gives .ci/run root, and Debian's Chromium in place of Ubuntu's Snap.
    # Tests make their own namespaces, which needs --privileged, and leave orphans, which need --init.
    container:
      image: golang:1.26-bookworm
      options: --init --privileged
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - name: Let git read the checkout, which belongs to the runner's account
        run: git config --system --add safe.directory "$GITHUB_WORKSPACE"
      - run: .ci/run

  macos:
    runs-on: macos-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-go@v6
        with:
          go-version-file: go.mod
      - run: brew install age coreutils fish restic tmux zstd
      # With CI=true, a test that needs Linux, root or a missing program would fail instead of skipping.
      - run: CI=false make test-all
