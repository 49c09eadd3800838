name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  build:
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    outputs:
      cells: ${{ steps.list.outputs.cells }}
    steps:
      - uses: actions/checkout@v5
        with: {persist-credentials: false, fetch-depth: 0} # the plugin takes its version from the history
      # Nothing that another run cached goes into a release.
      - uses: actions/setup-go@v6
        with: {go-version: "1.26", check-latest: true, cache: false}
      - run: make dist
      - uses: actions/upload-artifact@v7
        with: {name: dist, path: dist}
      - uses: ./.github/actions/unpack
      - id: list
        run: |
          cells=$(trueweight matrix list --required --output github)
          echo "cells=$cells" >> "$GITHUB_OUTPUT"

  cells:
    needs: build
    uses: ./.github/workflows/cells.yml
    with:
      cells: ${{ needs.build.outputs.cells }}

  # The gate decides, not the jobs' colours: a provider that could not run may have a waiver.
  gate:
    needs: [build, cells]
    if: ${{ !cancelled() && needs.build.result == 'success' }}
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    steps:
      - uses: actions/checkout@v5
        with: {persist-credentials: false}
      - uses: ./.github/actions/unpack
      - uses: actions/download-artifact@v7
        with: {pattern: result-*, path: results}
      - run: trueweight report results --markdown compatibility.md --summary "$GITHUB_STEP_SUMMARY"
      - run: trueweight gate results --plugin dist/gatewayapi-plugin-linux-amd64
      - uses: actions/upload-artifact@v7
        with: {name: table, path: compatibility.md, overwrite: true}

  publish:
    needs: gate
    if: ${{ !cancelled() && needs.gate.result == 'success' }}
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    permissions:
      contents: write
      packages: write
    env:
      GH_TOKEN: ${{ github.token }}
    steps:
      - uses: actions/download-artifact@v7
        with: {name: dist, path: dist}
      - uses: actions/download-artifact@v7
        with: {name: table}
      - name: Push the image
        run: |
          skopeo login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<< "$GH_TOKEN"
          skopeo copy --all oci-archive:dist/gatewayapi-plugin-image.tar "docker://ghcr.io/${GITHUB_REPOSITORY,,}/gatewayapi-plugin:$GITHUB_REF_NAME"
      - run: gh release create "$GITHUB_REF_NAME" dist/* compatibility.md --repo "$GITHUB_REPOSITORY" --verify-tag --generate-notes
