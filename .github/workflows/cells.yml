# Runs a job for each cell, on the package in the caller's "dist" artifact, and leaves "result-ID-N" artifacts.
name: Cells

on:
  workflow_call:
    inputs:
      cells:
        description: The output of `trueweight matrix list --output github`.
        type: string
        required: true

permissions:
  contents: read

jobs:
  cell:
    name: ${{ matrix.name }}
    runs-on: ubuntu-24.04
    timeout-minutes: 120
    strategy:
      fail-fast: false
      matrix: ${{ fromJSON(inputs.cells) }}
    steps:
      - uses: actions/checkout@v5
        with: {persist-credentials: false}
      # Go fetches the CRD bundles.
      - uses: actions/setup-go@v6
        with: {go-version: "1.26", cache: false}
      - if: matrix.cluster == 'embedded'
        uses: ./.github/actions/embedded
        with:
          cache: ${{ matrix.id }}
      - uses: ./.github/actions/unpack
      # "Re-run all jobs" deletes a run's artifacts, so a cache carries the earlier attempts of this plugin and harness.
      - id: subject
        run: |
          digest=$({ sha256sum < dist/gatewayapi-plugin-linux-amd64; trueweight version | grep '^harness digest'; } | sha256sum)
          echo "digest=${digest:0:32}" >> "$GITHUB_OUTPUT"
      - id: attempts
        uses: actions/cache/restore@v5
        with:
          path: results
          key: attempts-${{ matrix.id }}-${{ steps.subject.outputs.digest }}-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: attempts-${{ matrix.id }}-${{ steps.subject.outputs.digest }}-
      - name: Run the cell
        env:
          CLUSTER: ${{ matrix.cluster }}
          FLAGS: ${{ matrix.flags }}
        # A cell that could not run, or whose run was inconclusive, fails the job too.
        run: |
          read -ra flags <<< "$FLAGS"
          trueweight run --cluster "$CLUSTER" "${flags[@]}"
      - if: always() && steps.attempts.outcome == 'success'
        uses: actions/cache/save@v5
        with:
          path: results
          key: ${{ steps.attempts.outputs.cache-primary-key }}
      - if: always()
        uses: actions/upload-artifact@v7
        with:
          name: result-${{ matrix.id }}-${{ github.run_attempt }}
          path: results
