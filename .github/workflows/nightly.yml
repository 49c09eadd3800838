name: Nightly

on:
  schedule:
    - cron: "17 2 * * *"
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: nightly

jobs:
  build:
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    outputs:
      cells: ${{ steps.list.outputs.cells }}
    steps:
      - uses: actions/checkout@fbc6f3992d24b796d5a048ff273f7fcc4a7b6c09 # v5.1.0
        with: {persist-credentials: false, fetch-depth: 0} # the plugin takes its version from the history
      - uses: actions/setup-go@924ae3a1cded613372ab5595356fb5720e22ba16 # v6.5.0
        with: {go-version: "1.26"}
      - run: make dist PLATFORMS=linux/amd64 BASE_IMAGE=none
      - uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
        with: {name: dist, path: dist, overwrite: true}
      - uses: ./.github/actions/unpack
      - id: list
        run: |
          cells=$(trueweight matrix list --output github)
          echo "cells=$cells" >> "$GITHUB_OUTPUT"

  cells:
    needs: build
    uses: ./.github/workflows/cells.yml
    with:
      cells: ${{ needs.build.outputs.cells }}

  charts:
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@fbc6f3992d24b796d5a048ff273f7fcc4a7b6c09 # v5.1.0
        with: {persist-credentials: false}
      - uses: actions/setup-go@924ae3a1cded613372ab5595356fb5720e22ba16 # v6.5.0
        with: {go-version: "1.26"}
      - uses: ./.github/actions/embedded
        with: {cache: charts}
      - run: go test -count=1 -v -timeout 30m -run TestCharts ./internal/cluster/kind
        env:
          TRUEWEIGHT_CHARTS: upstream

  install:
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@fbc6f3992d24b796d5a048ff273f7fcc4a7b6c09 # v5.1.0
        with: {persist-credentials: false, fetch-depth: 0}
      - uses: actions/setup-go@924ae3a1cded613372ab5595356fb5720e22ba16 # v6.5.0
        with: {go-version: "1.26"}
      - run: make dist PLATFORMS=linux/amd64
      - run: make e2e CLUSTER=kind FOCUS=first-deploy KEEP=1
      - run: hack/install-check /tmp/trueweight-*/cluster.json

  mutants:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@fbc6f3992d24b796d5a048ff273f7fcc4a7b6c09 # v5.1.0
        with: {persist-credentials: false, fetch-depth: 0}
      - uses: actions/setup-go@924ae3a1cded613372ab5595356fb5720e22ba16 # v6.5.0
        with: {go-version: "1.26"}
      - uses: ./.github/actions/embedded
        with: {cache: core}
      - run: make mutants CLUSTER=embedded

  # It keeps the results of a cancelled night too.
  report:
    needs: [build, cells]
    if: ${{ always() && needs.build.result == 'success' }}
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    permissions:
      contents: write # for the branch of results
      issues: write # for proposed pins
    env:
      GH_TOKEN: ${{ github.token }}
    outputs:
      site: github-pages-${{ github.run_attempt }}
    steps:
      - uses: actions/checkout@fbc6f3992d24b796d5a048ff273f7fcc4a7b6c09 # v5.1.0
        with: {persist-credentials: false}
      - uses: ./.github/actions/unpack
      - uses: actions/download-artifact@37930b1c2abaa49bbe596cd826c3c89aef350131 # v7.0.0
        with: {pattern: result-*, path: results}
      - run: gh auth setup-git
      - name: Keep the results, and write the table
        run: |
          repository=$GITHUB_SERVER_URL/$GITHUB_REPOSITORY
          trueweight report results --history "$repository" --site site --docs "$repository#documentation" --summary "$GITHUB_STEP_SUMMARY"
      # The deploy action refuses a name that two artifacts have, as they would once this job was run again.
      - uses: actions/upload-pages-artifact@fc324d3547104276b827a68afc52ff2a11cc49c9 # v5.0.0
        with:
          name: github-pages-${{ github.run_attempt }}
          path: site
      - name: Propose newer pins, each once
        run: |
          proposed=$(gh issue list --state all --app github-actions --limit 1000 --json title --jq '.[].title')
          jq --raw-output '.proposals[]?' site/compatibility.json | while read -r title; do
            grep -qxF "$title" <<< "$proposed" || gh issue create --title "$title" --body "The nightly's latest cell has passed on these versions."
          done

  publish:
    needs: report
    if: ${{ !cancelled() && needs.report.result == 'success' }}
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    permissions:
      pages: write
      id-token: write
    environment:
      name: github-pages
      url: ${{ steps.pages.outputs.page_url }}
    steps:
      - id: pages
        uses: actions/deploy-pages@cd2ce8fcbc39b97be8ca5fce6e763baed58fa128 # v5.0.0
        with:
          artifact_name: ${{ needs.report.outputs.site }}
