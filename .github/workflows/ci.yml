name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  checks:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-java@v4
        with:
          distribution: temurin
          java-version: "17"
      - uses: actions/setup-python@v5
        with:
          # The last is the default.
          python-version: |
            3.10
            3.12
      - run: .ci/run

  compose:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
      - run: make cluster-demo
      - name: Check the results
        run: |
          test "$(cut -f 2 data/matmul/part-* | xargs)" = "1 6 11"
          test "$(head -n 1 data/kmeans/centers.tsv | xargs printf '%.6f ')" = "0.300000 0.200000 0.400000 "
          rm -r data/kmeans data/matmul
      - if: failure()
        run: docker compose logs
      - if: always()
        run: make cluster-down
