name: Prepare for the embedded cluster
description: Allows user namespaces, and provides what fetches and caches the cluster's programs. Needs Go.
inputs:
  cache:
    description: Jobs that run the same programs share this name.
    required: true
runs:
  using: composite
  steps:
    - name: Lift Ubuntu's restriction on user namespaces
      shell: bash
      run: sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0
    - uses: mamba-org/setup-micromamba@v3
      with:
        init-shell: none
    - uses: actions/cache@v5
      with:
        path: ~/.cache/trueweight
        key: programs-${{ inputs.cache }}-${{ hashFiles('matrix.yaml') }}
