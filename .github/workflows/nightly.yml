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
      - uses: actions/checkout@v5
        with: {persist-credentials: false, fetch-depth: 0} # the plugin takes its version from the history
      - uses: actions/setup-go@v6
        with: {go-version: "1.26"}
      - run: make dist PLATFORMS=linux/amd64 BASE_IMAGE=none
      - uses: actions/upload-artifact@v7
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
      - uses: actions/checkout@v5
        with: {persist-credentials: false}
      - uses: actions/setup-go@v6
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
      - uses: actions/checkout@v5
        with: {persist-credentials: false, fetch-depth: 0}
      - uses: actions/setup-go@v6
        with: {go-version: "1.26"}
      - run: make dist PLATFORMS=linux/amd64
      - run: make e2e CLUSTER=kind FOCUS=first-deploy KEEP=1
      - run: hack/install-check /tmp/trueweight-*/cluster.json

  report:
    needs: [build, cells]
    if: ${{ !cancelled() && needs.build.result == 'success' }}
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    permissions:
      contents: read
      actions: read # for the previous run's results
    steps:
      - uses: actions/checkout@v5
        with: {persist-credentials: false}
      - uses: ./.github/actions/unpack
      - uses: actions/download-artifact@v7
        with: {pattern: result-*, path: results}
      - name: Fetch the previous results
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          mkdir previous
          for run in $(gh run list --workflow nightly.yml --branch "$GITHUB_REF_NAME" --status completed --limit 5 --json databaseId --jq '.[].databaseId'); do
            gh run download "$run" --pattern 'result-*' --dir previous && break
          done || echo "No earlier run has results."
      - run: trueweight report results --previous previous --site site --docs "$GITHUB_SERVER_URL/$GITHUB_REPOSITORY#documentation" --summary "$GITHUB_STEP_SUMMARY"
      - uses: actions/upload-pages-artifact@v5
        with: {path: site}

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
        uses: actions/deploy-pages@v5
