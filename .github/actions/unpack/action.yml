name: Unpack the build
description: Downloads this run's "dist" artifact, checks it, and puts its trueweight and plugin on PATH.
runs:
  using: composite
  steps:
    - uses: actions/download-artifact@v7
      with: {name: dist, path: dist}
    - shell: bash
      working-directory: dist
      run: |
        sha256sum --check checksums.txt
        tar -xzf trueweight-linux-amd64.tar.gz -C "$RUNNER_TEMP"
        echo "$RUNNER_TEMP/trueweight-linux-amd64" >> "$GITHUB_PATH"
