# Scores a pull request's results again. Strangers open these, so the job has no secrets and no
# write rights.
name: Submission

on:
  pull_request:
    paths: ["leaderboard/*.json"]

permissions:
  contents: read

env:
  PIP_EXTRA_INDEX_URL: https://download.pytorch.org/whl/cpu

jobs:
  check:
    runs-on: ubuntu-latest
    timeout-minutes: 180
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 2
          persist-credentials: false
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - run: bash .ci/check-submission
