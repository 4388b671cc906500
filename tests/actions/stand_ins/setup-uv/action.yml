name: Stand-in for astral-sh/setup-uv
description: There is no network, so its `uv` and `sudo` only say what they were asked. The bot under test is already on PATH.
runs:
  using: composite
  steps:
    - shell: bash
      run: |
        mkdir -p "$RUNNER_TEMP/uv"
        printf '#!/bin/sh\necho "uv was asked to: $*"\n' > "$RUNNER_TEMP/uv/uv"
        printf '#!/bin/sh\necho "sudo was asked to: $*"\n' > "$RUNNER_TEMP/uv/sudo"
        chmod +x "$RUNNER_TEMP/uv/uv" "$RUNNER_TEMP/uv/sudo"
        echo "$RUNNER_TEMP/uv" >> "$GITHUB_PATH"
