# Written by `ecdysis-bot init --github`. Run that again after changing which secrets ecdysis.toml names.
name: ecdysis rollback.adapters.demo

on:
  workflow_dispatch:
    inputs:
      round:
        description: The round's id. Leave it empty for the last merged round
      reason:
        description: Why. Later rounds read this
        required: true

permissions: {}

concurrency:
  group: ecdysis-rollback-${{ github.run_id }} # one group each: a rollback neither waits nor is displaced

env:
  HARNESS: "adapters/demo"
  ECDYSIS_SOURCE: ${{ vars.ECDYSIS_SOURCE }} # the bot's git URL and commit, as URL@SHA

jobs:
  rollback:
    name: Roll back
    runs-on: ubuntu-latest
    timeout-minutes: 20
    environment: ecdysis # made on first use. Secrets may be kept in it or in the repository
    permissions:
      contents: write # push the revert and the history
      issues: write # create labels
      pull-requests: write # leave a note, or open a pull request where the base is protected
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
      - name: Roll back
        env:
          ROUND: ${{ inputs.round }}
          REASON: ${{ inputs.reason }}
          GITHUB_TOKEN: ${{ github.token }}
          ECDYSIS_APP_ID: ${{ secrets.ECDYSIS_APP_ID }}
          ECDYSIS_APP_PRIVATE_KEY: ${{ secrets.ECDYSIS_APP_PRIVATE_KEY }}
        run: exec ecdysis-bot -C "$HARNESS" rollback --github --reason "$REASON" -- ${ROUND:+"$ROUND"}
