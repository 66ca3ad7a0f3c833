#
# This takes an issue to a proved pull request: plan, work in shards, prove it all again, propose.
# Only the last job can write, and it runs neither the agent nor any of the project's code.
name: auto-loop

on:
  issues:
    types: [labeled]
  workflow_dispatch:
    inputs:
      issue:
        description: The number of the issue to work on
      file:
        description: Or the path of a request in the repository
      shards:
        description: How many machines work at once
      max-cost:
        description: The budget for all jobs together, in US dollars
      max-tokens:
        description: The budget for all jobs together, in tokens

permissions: {}

defaults:
  run:
    shell: bash

env:
  ISSUE: ${{ github.event.issue.number || inputs.issue }}
  GIT_AUTHOR_NAME: github-actions[bot]
  GIT_AUTHOR_EMAIL: 41898282+github-actions[bot]@users.noreply.github.com
  GIT_COMMITTER_NAME: github-actions[bot]
  GIT_COMMITTER_EMAIL: 41898282+github-actions[bot]@users.noreply.github.com

jobs:
  plan:
    if: github.event_name == 'workflow_dispatch' || github.event.label.name == 'auto-loop'
    runs-on: ubuntu-24.04
    timeout-minutes: 120
    permissions:
      contents: read
      issues: read
    outputs:
      shards: ${{ steps.shares.outputs.shards }}
      budget: ${{ steps.shares.outputs.budget }}
    steps:
      # A triager can add a label too, and an issue's template adds one for anyone.
      - name: Refuse a label that no maintainer added
        if: github.event_name == 'issues'
        env:
          GH_TOKEN: ${{ github.token }}
          SENDER: ${{ github.event.sender.login }}
        run: |
          permission=$(gh api "repos/$GITHUB_REPOSITORY/collaborators/$SENDER/permission" --jq .permission)
          if [[ $permission != admin && $permission != write ]]; then
            echo "::error::$SENDER cannot write to this repository, so their label starts nothing"
            exit 1
          fi

      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: ./.github/actions/auto-loop-setup
        with:
          url: ${{ vars.AUTO_LOOP_URL }}

      # A label vouches for the words that stood there, and the issue's author can still edit them.
      - name: Refuse an issue that has changed since its label
        if: github.event_name == 'issues'
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          now=$(gh api "repos/$GITHUB_REPOSITORY/issues/$ISSUE" | jq '[.title, .body]')
          if [[ $now != "$(jq '.issue | [.title, .body]' "$GITHUB_EVENT_PATH")" ]]; then
            echo "::error::the issue was edited after it was labelled: read it, and label it again"
            exit 1
          fi

      - name: List the criteria, and share out the work and the budget
        id: shares
        env:
          FILE: ${{ inputs.file }}
          SHARDS: ${{ inputs.shards || vars.AUTO_LOOP_SHARDS || 4 }}
          COST: ${{ inputs.max-cost || vars.AUTO_LOOP_MAX_COST }}
          TOKENS: ${{ inputs.max-tokens || vars.AUTO_LOOP_MAX_TOKENS }}
          GH_TOKEN: ${{ github.token }}
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
          CLAUDE_CODE_OAUTH_TOKEN: ${{ secrets.CLAUDE_CODE_OAUTH_TOKEN }}
          CODEX_API_KEY: ${{ secrets.CODEX_API_KEY }}
          GEMINI_API_KEY: ${{ secrets.GEMINI_API_KEY }}
        run: |
          refuse() { echo "::error::$1"; exit 1; }
          [[ $SHARDS =~ ^[1-9][0-9]{0,2}$ && $SHARDS -le 256 ]] || refuse "give from 1 to 256 shards"
          [[ $COST =~ ^([0-9]*\.?[0-9]+)?$ && $TOKENS =~ ^[0-9]*$ ]] || refuse "give each budget as a plain number"
          # This prints the flags for $1 parts in $2 of the budget.
          budget() {
            jq --null-input --raw-output --argjson parts "$1" --argjson of "$2" '
              def share: select(. != "") | tonumber * $parts / $of;
              ["--max-cost=\(env.COST | share)", "--max-tokens=\(env.TOKENS | share | floor)"] | join(" ")'
          }

          request=$RUNNER_TEMP/request.md
          read -ra tenth <<< "$(budget 1 10)"
          auto-loop plan ${ISSUE:+"--issue=$ISSUE"} ${FILE:+"--file=$FILE"} "${tenth[@]}" > "$request"

          # Criteria that depend on each other stay together, so the last shards may get none.
          while ((SHARDS > 1)); do
            share=$(auto-loop --file "$request" --shard "$SHARDS/$SHARDS" --dry-run --json | jq '.acceptance_criteria | length')
            ((share == 0)) || break
            SHARDS=$((SHARDS - 1))
          done
          # The plan had a tenth. Each shard has an even share of the rest, and so has the import.
          echo "shards=[$(seq --separator , "$SHARDS")]" >> "$GITHUB_OUTPUT"
          echo "budget=$(budget 9 $((10 * (SHARDS + 1))))" >> "$GITHUB_OUTPUT"
      - uses: actions/upload-artifact@v7
        with:
          name: request
          path: ${{ runner.temp }}/request.md
          overwrite: true

  shard:
    needs: plan
    runs-on: ubuntu-24.04
    timeout-minutes: 355
    permissions:
      contents: read
    strategy:
      fail-fast: false
      matrix:
        shard: ${{ fromJSON(needs.plan.outputs.shards) }}
    env:
      SHARD: ${{ matrix.shard }}
    steps:
      - uses: actions/checkout@v6
        with:
          fetch-depth: 0
          persist-credentials: false
      - uses: ./.github/actions/auto-loop-setup
        with:
          url: ${{ vars.AUTO_LOOP_URL }}
      - uses: actions/download-artifact@v8
        with:
          name: request
          path: ${{ runner.temp }}

      # Each time limit leaves room before the next, so that what is finished is still handed on.
      # Exit 3 means that something needs review, which the pull request will show.
      - name: Work on this shard's criteria
        env:
          SHARDS: ${{ needs.plan.outputs.shards }}
          BUDGET: ${{ needs.plan.outputs.budget }}
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
          CLAUDE_CODE_OAUTH_TOKEN: ${{ secrets.CLAUDE_CODE_OAUTH_TOKEN }}
          CODEX_API_KEY: ${{ secrets.CODEX_API_KEY }}
          GEMINI_API_KEY: ${{ secrets.GEMINI_API_KEY }}
        run: |
          read -ra budget <<< "$BUDGET"
          timeout --foreground --kill-after 2m 320m auto-loop --max-time 5h "${budget[@]}" \
            --file "$RUNNER_TEMP/request.md" --shard "$SHARD/$(jq length <<< "$SHARDS")" || (($? == 3))
      - name: Export what is finished
        if: ${{ !cancelled() }}
        run: auto-loop export "$RUNNER_TEMP/shard-$SHARD.bundle"
      - uses: actions/upload-artifact@v7
        if: ${{ !cancelled() }}
        with:
          name: shard-${{ matrix.shard }}
          path: ${{ runner.temp }}/shard-${{ matrix.shard }}.bundle
          if-no-files-found: ignore
          overwrite: true

  import:
    needs: [plan, shard]
    if: ${{ !cancelled() && needs.plan.result == 'success' }}
    runs-on: ubuntu-24.04
    timeout-minutes: 355
    permissions:
      contents: read
    outputs:
      has-commits: ${{ steps.result.outputs.has-commits }}
    steps:
      - uses: actions/checkout@v6
        with:
          fetch-depth: 0
          persist-credentials: false
      - uses: ./.github/actions/auto-loop-setup
        with:
          url: ${{ vars.AUTO_LOOP_URL }}
      - uses: actions/download-artifact@v8
        with:
          name: request
          path: ${{ runner.temp }}
      - uses: actions/download-artifact@v8
        with:
          pattern: shard-*
          merge-multiple: true
          path: ${{ runner.temp }}/shards

      - name: Prove each criterion again, and do those that are missing
        env:
          BUDGET: ${{ needs.plan.outputs.budget }}
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
          CLAUDE_CODE_OAUTH_TOKEN: ${{ secrets.CLAUDE_CODE_OAUTH_TOKEN }}
          CODEX_API_KEY: ${{ secrets.CODEX_API_KEY }}
          GEMINI_API_KEY: ${{ secrets.GEMINI_API_KEY }}
        run: |
          shopt -s nullglob
          read -ra budget <<< "$BUDGET"
          # One bundle that is refused would refuse the start, so each is tried alone first.
          imports=()
          for bundle in "$RUNNER_TEMP"/shards/*.bundle; do
            if auto-loop --file "$RUNNER_TEMP/request.md" --import "$bundle" --dry-run > /dev/null; then
              imports+=(--import "$bundle")
            else
              echo "::warning::a shard's bundle was refused, so its criteria are done again"
            fi
          done
          timeout --foreground --kill-after 2m 320m auto-loop --max-time 5h "${budget[@]}" \
            --file "$RUNNER_TEMP/request.md" "${imports[@]}" || (($? == 3))
      - name: Pack the commits and the report
        id: result
        if: ${{ !cancelled() }}
        run: |
          result=$RUNNER_TEMP/result
          mkdir "$result"
          auto-loop report --short | tee "$result/report.md" >> "$GITHUB_STEP_SUMMARY"
          # The challenge may have added a criterion.
          auto-loop plan --current > "$result/request.md" || cp "$RUNNER_TEMP/request.md" "$result"
          auto-loop --status --json |
            jq '{title, status, has_skipped: any(.acceptance_criteria[]; .state == "skipped")}' > "$result/run.json"
          if [[ $(git rev-parse HEAD) != "$GITHUB_SHA" ]]; then
            git bundle create --quiet "$result/commits.bundle" "$GITHUB_SHA..HEAD"
            echo has-commits=true >> "$GITHUB_OUTPUT"
          fi
          auto-loop export "$result/export.bundle"
      - uses: actions/upload-artifact@v7
        if: ${{ !cancelled() }}
        with:
          name: result
          path: ${{ runner.temp }}/result
          overwrite: true

  # The result comes from a machine that ran the agent, so here it is only data, and is never checked out.
  pull-request:
    needs: import
    if: ${{ !cancelled() && needs.import.outputs.has-commits == 'true' }}
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    permissions:
      contents: write
      pull-requests: write
    env:
      GIT_CONFIG_COUNT: 1
      GIT_CONFIG_KEY_0: core.hooksPath
      GIT_CONFIG_VALUE_0: /dev/null
    steps:
      - uses: actions/checkout@v6
        with:
          fetch-depth: 0
      - uses: actions/download-artifact@v8
        with:
          name: result
          path: ${{ runner.temp }}/result

      # A later run for the same issue replaces the branch, unless a person has committed to it.
      - name: Push the branch
        id: push
        run: |
          bundle=$RUNNER_TEMP/result/commits.bundle
          git bundle verify --quiet "$bundle"
          git -c fetch.fsckObjects=true fetch --quiet --no-recurse-submodules "$bundle" HEAD
          git merge-base --is-ancestor "$GITHUB_SHA" FETCH_HEAD
          branch=auto-loop/run-$GITHUB_RUN_ID
          [[ ! $ISSUE =~ ^[0-9]+$ ]] || branch=auto-loop/issue-$ISSUE
          old=$(git rev-parse --quiet --verify "refs/remotes/origin/$branch" || true)
          if [[ $old && $(git log --format=%ce "$GITHUB_SHA..$old" | grep -cvxF "$GIT_COMMITTER_EMAIL") != 0 ]]; then
            branch+=-$GITHUB_RUN_ID-$GITHUB_RUN_ATTEMPT old=
          fi
          git push --force-with-lease="refs/heads/$branch:$old" origin "FETCH_HEAD:refs/heads/$branch"
          echo "branch=$branch" >> "$GITHUB_OUTPUT"

      - name: Open or update the pull request
        env:
          BRANCH: ${{ steps.push.outputs.branch }}
          GH_TOKEN: ${{ github.token }}
        run: |
          pulls=repos/$GITHUB_REPOSITORY/pulls
          export BEGIN='<!-- auto-loop replaces what follows -->' END='<!-- auto-loop replaces what precedes -->'
          open=$(gh api --method GET "$pulls" -f state=open -f head="$GITHUB_REPOSITORY_OWNER:$BRANCH" --jq '.[0] // empty')
          # What people wrote around the marks is kept, and the report is cut to the room that it leaves.
          proposal=$(jq --rawfile report "$RUNNER_TEMP/result/report.md" --slurpfile open <(echo "$open") '
            def whole_folds: split("<details>") | if length > 1 and (last | contains("</details>") | not) then .[:-1] else . end | join("<details>");
            def within($room): if length <= $room then . elif $room < 100 then "" else
              (.[:$room - 100] | whole_folds) + "\n\n*This is cut to fit. The summary of the workflow has the rest.*\n\n" end;
            def way_on: select(.status != "completed") | "
          The commands above need the run on your machine. From the base branch, this brings it there:

              gh run download \(env.GITHUB_RUN_ID) --name result --dir ../result
              auto-loop --file ../result/request.md --import ../result/export.bundle
          ";
            def relation: if .status == "completed" and (.has_skipped | not) then "Closes" else "Part of" end;
            def issue: select(env.ISSUE // "" | test("^[0-9]+$")) | "\n\(relation) #\(env.ISSUE).\n";
            ($open[0].body // "") as $old |
            ([($old | split(env.BEGIN)[0]), env.BEGIN, "\n"] | add) as $before |
            (["These figures are for the import alone, without the shards.\n", way_on, issue, env.END, ($old | split(env.END)[1:][-1])] | add) as $after |
            {
              title: .title[:256],
              head: env.BRANCH,
              base: env.GITHUB_REF_NAME,
              draft: (.status != "completed"),
              body: ($before + ($report | within(65536 - ($before + $after | length))) + $after)
            }' "$RUNNER_TEMP/result/run.json")
          if [[ ! $open ]]; then
            gh api "$pulls" --input - --jq .html_url <<< "$proposal"
            exit
          fi
          jq '{body}' <<< "$proposal" | gh api --method PATCH "$pulls/$(jq .number <<< "$open")" --input - --jq .html_url
          case $(jq .draft <<< "$open"),$(jq .draft <<< "$proposal") in
            true,false) change=markPullRequestReadyForReview ;;
            false,true) change=convertPullRequestToDraft ;;
            *) exit 0 ;;
          esac
          gh api graphql --silent -f id="$(jq --raw-output .node_id <<< "$open")" \
            -f query="mutation(\$id: ID!) { $change(input: {pullRequestId: \$id}) { clientMutationId } }"
