# Runs a job for each cell, on the package in the caller's "dist" artifact, and leaves "result-ID" artifacts.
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
      - name: Run the cell
        env:
          CLUSTER: ${{ matrix.cluster }}
          FLAGS: ${{ matrix.flags }}
        # An embedded cell may need a program that only its user can supply. It is then published as not run.
        run: |
          read -ra flags <<< "$FLAGS"
          trueweight run --cluster "$CLUSTER" "${flags[@]}" || [ "$? $CLUSTER" = "3 embedded" ]
      - if: always()
        uses: actions/upload-artifact@v4
        with:
          name: result-${{ matrix.id }}
          path: results
          overwrite: true
