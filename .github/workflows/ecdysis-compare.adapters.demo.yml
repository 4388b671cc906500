# Written by `ecdysis-bot init --github`. Run that again after changing which secrets ecdysis.toml names.
# Answers /ecdysis compare. This job can write, so it hands the pull request's code to ecdysis-job.adapters.demo.yml.
name: ecdysis compare.adapters.demo

on:
  workflow_dispatch:
    inputs:
      number:
        description: The pull request's number. A comment starts this workflow and fills in both fields
        required: true
      comment:
        description: The comment's id
        required: true

permissions: {}

concurrency:
  group: ecdysis-compare-${{ inputs.comment }}.adapters.demo # a second run for a comment waits, and finds it answered

env:
  HARNESS: "adapters/demo"
  ECDYSIS_SOURCE: ${{ vars.ECDYSIS_SOURCE }} # the bot's git URL and commit, as URL@SHA

jobs:
  compare:
    name: Compare
    runs-on: ubuntu-latest
    timeout-minutes: 360
    environment: ecdysis # made on first use. Secrets may be kept in it or in the repository
    permissions:
      actions: write # dispatch the eval, then delete its artifacts
      contents: write # keep the commits that the jobs need on a spare ref
      pull-requests: write # post the verdict
    steps:
      - uses: astral-sh/setup-uv@20cfd1bf945f4377ade1205e4dbc17946fc9a30d # v10.0.1
        with:
          enable-cache: false # harness code can write to the cache, so nothing is read from it
          ignore-empty-workdir: true
      - name: Install ecdysis-bot
        env:
          SOURCE_TOKEN: ${{ secrets.ECDYSIS_SOURCE_TOKEN }} # only if the bot's repository is private
        run: |
          pinned='^(https?|file)://[A-Za-z0-9._~%:/+-]+@[0-9a-f]{40}$'
          if [[ ! "$ECDYSIS_SOURCE" =~ $pinned ]]; then
            echo "::error::Set the repository variable ECDYSIS_SOURCE to the bot's git URL and full commit id: URL@SHA"
            exit 1
          fi
          if [ -n "$SOURCE_TOKEN" ]; then
            login=$(printf 'x-access-token:%s' "$SOURCE_TOKEN" | base64 | tr -d '\n')
            export GIT_CONFIG_COUNT=1 GIT_CONFIG_KEY_0="http.${ECDYSIS_SOURCE%@*}.extraHeader"
            export GIT_CONFIG_VALUE_0="Authorization: Basic $login"
          fi
          uv tool install --python 3.12 "ecdysis-bot @ git+$ECDYSIS_SOURCE"
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
          fetch-depth: 0
      - name: Compare
        env:
          PULL_REQUEST: ${{ inputs.number }}
          COMMENT: ${{ inputs.comment }}
          ECDYSIS_JOB_MINUTES: "330" # the comparison gives up here, ahead of timeout-minutes
          GITHUB_TOKEN: ${{ github.token }}
          ECDYSIS_APP_ID: ${{ secrets.ECDYSIS_APP_ID }}
          ECDYSIS_APP_PRIVATE_KEY: ${{ secrets.ECDYSIS_APP_PRIVATE_KEY }}
        run: exec ecdysis-bot -C "$HARNESS" answer --pull-request "$PULL_REQUEST" --comment "$COMMENT"
