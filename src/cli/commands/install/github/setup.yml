# This file is yours: `auto-loop install --github` never replaces it.
name: Set up auto-loop
description: Installs auto-loop, the agent and the project's dependencies

inputs:
  url:
    description: The address of a release of auto-loop, as a .tar.gz
    required: true

runs:
  using: composite
  steps:
    - name: Install auto-loop
      shell: bash
      env:
        URL: ${{ inputs.url }}
      run: |
        : "${URL:?set the repository variable AUTO_LOOP_URL to the address of a release of auto-loop}"
        mkdir -p "$RUNNER_TEMP/auto-loop"
        curl --fail --silent --show-error --location --retry 3 "$URL" |
          tar --extract --gzip --strip-components 1 --directory "$RUNNER_TEMP/auto-loop"
        echo "$RUNNER_TEMP/auto-loop" >> "$GITHUB_PATH"

    # The wrong-answer probe and Codex's sandbox need user namespaces, which GitHub's image restricts.
    - name: Allow user namespaces
      if: runner.environment == 'github-hosted'
      shell: bash
      run: sudo sysctl --ignore --write kernel.apparmor_restrict_unprivileged_userns=0

    # Install your agent here, such as @anthropic-ai/claude-code, @openai/codex or @google/gemini-cli.
    #
    # - shell: bash
    #   run: npm install --global @anthropic-ai/claude-code

    # Then install whatever your tests and linters need.
    #
    # - shell: bash
    #   run: npm ci
