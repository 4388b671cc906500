# Written by `ecdysis-bot init --github`. Run that again after changing which secrets ecdysis.toml names.
# Wakes the bot when someone with write access comments /ecdysis. The bot reads the comments itself.
name: ecdysis comment.adapters.demo

on:
  issue_comment:
    types: [created]

permissions: {}

concurrency:
  group: ecdysis-comment-${{ github.run_id }} # one group each, so that no comment displaces another

jobs:
  wake:
    name: Wake the bot
    if: >-
      github.event.issue.pull_request
      && github.event.comment.user.type != 'Bot'
      && contains(github.event.comment.body, '/ecdysis')
      && vars.ECDYSIS_SOURCE != ''
    runs-on: ubuntu-latest
    timeout-minutes: 5
    permissions:
      actions: write # dispatch the train or the compare workflow
      contents: read # find the round in the history
      pull-requests: read # find the round's branch
    steps:
      - name: Pass the command on if the commenter can write
        env:
          GITHUB_TOKEN: ${{ github.token }}
          PERSON: ${{ github.event.comment.user.login }}
          PULL_REQUEST: ${{ github.event.issue.number }}
          COMMENT: ${{ github.event.comment.id }}
          BRANCH: ${{ github.event.repository.default_branch }}
          HARNESS: "adapters/demo"
        run: |
          set -o pipefail
          api() {
            curl --fail --silent --show-error --retry 3 --header "Authorization: Bearer $GITHUB_TOKEN" \
              "$GITHUB_API_URL/repos/$GITHUB_REPOSITORY/$1" "${@:2}"
          }
          stop() { echo "$1"; exit 0; }
          dispatch() {
            api "actions/workflows/ecdysis-$1.adapters.demo.yml/dispatches" --header "Content-Type: application/json" \
              --data "$(jq --null-input "{ref: env.BRANCH, inputs: $2}")"
          }

          permission=$(api "collaborators/$PERSON/permission" | jq --raw-output .permission)
          [[ "$permission" =~ ^(admin|write)$ ]] || stop "Only people with write access can give the bot commands."

          head=$(api "pulls/$PULL_REQUEST" | jq --raw-output .head.ref)
          if [[ ! "$head" =~ ^ecdysis/round/([0-9a-z-]+)$ ]]; then
            jq --exit-status '.comment.body | test("\\A\\s*/ecdysis\\s+compare\\b"; "i")' "$GITHUB_EVENT_PATH" ||
              stop "This pull request is not a round's."
            dispatch compare '{number: env.PULL_REQUEST, comment: env.COMMENT}'
            exit
          fi
          folder=$(api "contents/${BASH_REMATCH[1]}/round.json?ref=ecdysis/history" \
            --header "Accept: application/vnd.github.raw+json" | jq --raw-output .folder)
          [ "${folder:-.}" = "$HARNESS" ] || stop "This round is another harness's."

          dispatch train '{action: "resume"}'
