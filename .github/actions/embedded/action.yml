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
    - uses: mamba-org/setup-micromamba@d7c9bd84e824b79d2af72a2d4196c7f4300d3476 # v3.0.0
      with:
        init-shell: none
    - uses: actions/cache@27d5ce7f107fe9357f9df03efb73ab90386fccae # v5.0.5
      with:
        path: ~/.cache/trueweight
        key: programs-${{ inputs.cache }}-${{ hashFiles('matrix.yaml') }}
