name: Unpack the build
description: Downloads this run's "dist" artifact, checks it, and puts its trueweight and plugin on PATH.
runs:
  using: composite
  steps:
    - uses: actions/download-artifact@37930b1c2abaa49bbe596cd826c3c89aef350131 # v7.0.0
      with: {name: dist, path: dist}
    - shell: bash
      working-directory: dist
      run: |
        sha256sum --check checksums.txt
        sudo tar -xzf trueweight-linux-amd64.tar.gz --strip-components=1 --exclude=LICENSE -C /usr/local/bin
