# Written by `ecdysis-bot init --github`. Run that again after changing which secrets ecdysis.toml names.
# This job can write, so it runs no harness code. It hands that to ecdysis-job.adapters.demo.yml.
name: ecdysis train.adapters.demo

on:
  schedule:
    - cron: "23 23 * * *"
  workflow_dispatch:
    inputs:
      action:
        description: Start new rounds, or only go on with an unfinished one
        type: choice
        options: [train, resume]
        default: train
      rounds:
        description: How many rounds to train
        default: "1"
      focus:
        description: What to work on. Leave it empty for the config's focus, if it has one

permissions: {}

# A group holds one waiting run and drops it for a newer one. This group lets one run of each action through, so
# at most two meet in the job's group below, and this harness's runs are only dropped for ones with the same action.
concurrency:
  group: ecdysis-${{ inputs.action || 'train' }}.adapters.demo

env:
  HARNESS: "adapters/demo"
  ECDYSIS_SOURCE: ${{ vars.ECDYSIS_SOURCE }} # the bot's git URL and commit, as URL@SHA

jobs:
  train:
    name: Train
    if: github.event_name != 'schedule' || vars.ECDYSIS_SOURCE != ''
    runs-on: ubuntu-latest
    timeout-minutes: 360
    environment: ecdysis # made on first use. Secrets may be kept in it or in the repository
    concurrency:
      group: ecdysis-round # shared by all harnesses, since a repository runs one round at a time
    permissions:
      actions: write # dispatch the eval, then delete its artifacts
      checks: read # wait for the base's required checks
      contents: write # push the round's branch, the history and the merge
      issues: write # create labels
      pull-requests: write # open, comment on and close the round's pull request
      statuses: write # publish ecdysis/gate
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
          uv tool install --python 3.12 "ecdysis-bot[embedded] @ git+$ECDYSIS_SOURCE"
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
          fetch-depth: 0
      - name: Train
        env:
          ACTION: ${{ inputs.action }}
          ROUNDS: ${{ inputs.rounds || '1' }}
          FOCUS: ${{ inputs.focus }}
          ECDYSIS_JOB_MINUTES: "330" # the round pauses here, ahead of timeout-minutes
          GITHUB_TOKEN: ${{ github.token }}
          ECDYSIS_APP_ID: ${{ secrets.ECDYSIS_APP_ID }}
          ECDYSIS_APP_PRIVATE_KEY: ${{ secrets.ECDYSIS_APP_PRIVATE_KEY }}
        run: |
          if [ "$ACTION" = resume ]; then
            exec ecdysis-bot -C "$HARNESS" round --github --resume-only
          fi
          exec ecdysis-bot -C "$HARNESS" train --github --rounds "$ROUNDS" ${FOCUS:+--focus "$FOCUS"}
