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
      - uses: actions/checkout@fbc6f3992d24b796d5a048ff273f7fcc4a7b6c09 # v5.1.0
        with: {persist-credentials: false}
      # Go fetches the CRD bundles.
      - uses: actions/setup-go@924ae3a1cded613372ab5595356fb5720e22ba16 # v6.5.0
        with: {go-version: "1.26", cache: false}
      - if: matrix.cluster == 'embedded'
        uses: ./.github/actions/embedded
        with:
          cache: ${{ matrix.id }}
      - uses: ./.github/actions/unpack
      - name: Run the cell
        env:
          CLUSTER: ${{ matrix.cluster }}
          FLAGS: ${{ matrix.flags }}
        # A cell that could not run, or whose run was inconclusive, fails the job too.
        run: |
          read -ra flags <<< "$FLAGS"
          trueweight run --cluster "$CLUSTER" "${flags[@]}"
      - if: always()
        uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
        with:
          name: result-${{ matrix.id }}-${{ github.run_attempt }}
          path: results
