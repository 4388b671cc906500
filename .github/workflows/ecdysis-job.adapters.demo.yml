# Written by `ecdysis-bot init --github`. Run that again after changing which secrets ecdysis.toml names.
# Runs harness code for the train and compare workflows, with a token that cannot write.
name: ecdysis job.adapters.demo
run-name: ecdysis ${{ inputs.kind }} ${{ inputs.commit }} ${{ inputs.ticket }}

on:
  workflow_dispatch:
    inputs:
      kind:
        description: eval or edit. The bot starts this workflow and fills in every field
        required: true
      commit:
        description: The commit to work on
        required: true
      base:
        description: The commit whose ecdysis.toml applies
        required: true
      ticket:
        description: Tells this run from others
        required: true
      shards:
        description: The names of the matrix's jobs and of their artifacts
        required: true
      jobs:
        description: How many of them may run at once
        required: true
      orders:
        description: What each job is to do, compressed
        required: true

permissions: {}

concurrency:
  group: ecdysis-job-${{ github.run_id }} # one group each: the bot decides how many run at once

env:
  HARNESS: "adapters/demo"
  ECDYSIS_SOURCE: ${{ vars.ECDYSIS_SOURCE }} # the bot's git URL and commit, as URL@SHA

jobs:
  eval:
    name: eval ${{ matrix.shard }}
    if: inputs.kind == 'eval'
    runs-on: ubuntu-latest
    timeout-minutes: 360
    environment: ecdysis # made on first use. Secrets may be kept in it or in the repository
    permissions:
      contents: read
    strategy:
      fail-fast: false
      max-parallel: ${{ fromJSON(inputs.jobs) }}
      matrix:
        shard: ${{ fromJSON(inputs.shards) }}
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
      - name: Install bubblewrap, which confines the command
        if: runner.environment == 'github-hosted'
        run: |
          install() { sudo apt-get install --yes --quiet --no-install-recommends bubblewrap; }
          install || { sudo apt-get update --quiet && install; }
          sudo sysctl --ignore --write kernel.apparmor_restrict_unprivileged_userns=0
          bwrap --dev-bind / / --unshare-user --unshare-pid --proc /proc true
      - uses: actions/setup-python@5fda3b95a4ea91299a34e894583c3862153e4b97 # v7.0.0
        with:
          python-version: "3.12"
      - uses: actions/setup-node@820762786026740c76f36085b0efc47a31fe5020 # v7.0.0
        with:
          node-version: "24"
          package-manager-cache: false
      # The first checkout brings the commit's objects. The second leaves the base's files in the workspace.
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
          ref: ${{ inputs.commit }}
          lfs: true
          submodules: recursive
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
          ref: ${{ inputs.base }}
          lfs: true
          submodules: recursive
      - name: Run the eval
        env:
          SHARD: ${{ matrix.shard }}
          ECDYSIS_JOB_MINUTES: "330" # the command is stopped here, ahead of timeout-minutes
        run: exec ecdysis-bot -C "$HARNESS" job "$SHARD" --output "$RUNNER_TEMP/ecdysis-result"
      - uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
        with:
          name: ${{ matrix.shard }}
          path: ${{ runner.temp }}/ecdysis-result/result.json
          if-no-files-found: error
          retention-days: 1
