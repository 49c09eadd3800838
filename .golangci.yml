version: "2"

run:
  timeout: 30m

linters:
  default: standard
  enable:
    - bodyclose
    - depguard
    - errorlint
    - ginkgolinter
    - misspell
    - nilerr
    - revive
    - unconvert
    - unparam
  settings:
    depguard:
      rules:
        # The layers of docs/architecture.md, from the bottom.
        plugin:
          list-mode: lax
          files: ["${config-path}/plugin/**", "${config-path}/cmd/gatewayapi-plugin/**", "!$test"]
          deny:
            - {pkg: github.com/trueweight/trueweight/internal, desc: the plugin ships alone}
            - {pkg: github.com/trueweight/trueweight/providers, desc: the plugin ships alone}
            - {pkg: github.com/trueweight/trueweight/suites, desc: the plugin ships alone}
        leaves:
          list-mode: lax
          files: ["${config-path}/internal/{binfmt,download,exit,files,kube,process,progress}/*", "!$test"]
          allow:
            - github.com/trueweight/trueweight/internal/binfmt
            - github.com/trueweight/trueweight/internal/download
            - github.com/trueweight/trueweight/internal/exit
            - github.com/trueweight/trueweight/internal/files
            - github.com/trueweight/trueweight/internal/kube
            - github.com/trueweight/trueweight/internal/process
            - github.com/trueweight/trueweight/internal/progress
          deny:
            - {pkg: github.com/trueweight/trueweight/internal, desc: a leaf imports only leaves}
            - {pkg: github.com/trueweight/trueweight/providers, desc: a leaf imports only leaves}
            - {pkg: github.com/trueweight/trueweight/suites, desc: a leaf imports only leaves}
        public:
          list-mode: lax
          files: ["${config-path}/providers/**", "${config-path}/suites/**", "!${config-path}/suites/e2e/*", "!$test"]
          allow:
            - github.com/trueweight/trueweight/internal/binfmt
            - github.com/trueweight/trueweight/internal/download
            - github.com/trueweight/trueweight/internal/exit
            - github.com/trueweight/trueweight/internal/files
            - github.com/trueweight/trueweight/internal/kube
            - github.com/trueweight/trueweight/internal/process
            - github.com/trueweight/trueweight/internal/progress
          deny:
            - {pkg: github.com/trueweight/trueweight/internal, desc: providers and suites reach only leaves}
        providers:
          list-mode: lax
          files: ["${config-path}/providers/**", "!$test"]
          allow:
            - github.com/trueweight/trueweight/suites/framework/feature
            - github.com/trueweight/trueweight/suites/framework/target
          deny:
            - {pkg: github.com/trueweight/trueweight/suites, desc: a provider knows no spec}
        matrix:
          list-mode: lax
          files: ["${config-path}/internal/{matrix,manifest}/*", "!$test"]
          allow:
            - github.com/trueweight/trueweight/internal/binfmt
            - github.com/trueweight/trueweight/internal/download
            - github.com/trueweight/trueweight/internal/exit
            - github.com/trueweight/trueweight/internal/files
            - github.com/trueweight/trueweight/internal/kube
            - github.com/trueweight/trueweight/internal/process
            - github.com/trueweight/trueweight/internal/progress
          deny:
            - {pkg: github.com/trueweight/trueweight/internal, desc: it lies above the matrix}
        result:
          list-mode: lax
          files: ["${config-path}/internal/result/*", "!$test"]
          allow:
            - github.com/trueweight/trueweight/internal/binfmt
            - github.com/trueweight/trueweight/internal/download
            - github.com/trueweight/trueweight/internal/exit
            - github.com/trueweight/trueweight/internal/files
            - github.com/trueweight/trueweight/internal/kube
            - github.com/trueweight/trueweight/internal/process
            - github.com/trueweight/trueweight/internal/progress
            - github.com/trueweight/trueweight/internal/matrix
          deny:
            - {pkg: github.com/trueweight/trueweight/internal, desc: it lies above results}
        cluster:
          list-mode: lax
          files: ["${config-path}/internal/{cluster,gate,report,doctor,rehearse}/**", "!$test"]
          allow:
            - github.com/trueweight/trueweight/internal/binfmt
            - github.com/trueweight/trueweight/internal/download
            - github.com/trueweight/trueweight/internal/exit
            - github.com/trueweight/trueweight/internal/files
            - github.com/trueweight/trueweight/internal/kube
            - github.com/trueweight/trueweight/internal/process
            - github.com/trueweight/trueweight/internal/progress
            - github.com/trueweight/trueweight/internal/matrix
            - github.com/trueweight/trueweight/internal/manifest
            - github.com/trueweight/trueweight/internal/result
            - github.com/trueweight/trueweight/internal/cluster
          deny:
            - {pkg: github.com/trueweight/trueweight/internal, desc: it lies above this layer}
        run:
          list-mode: lax
          files: ["${config-path}/internal/run/*", "!$test"]
          deny:
            - {pkg: github.com/trueweight/trueweight/internal/cli, desc: a run only makes results}
            - {pkg: github.com/trueweight/trueweight/internal/gate, desc: a run only makes results}
            - {pkg: github.com/trueweight/trueweight/internal/report, desc: a run only makes results}
            - {pkg: github.com/trueweight/trueweight/internal/doctor, desc: a run only makes results}
        e2e:
          list-mode: lax
          files: ["${config-path}/suites/e2e/*", "!$test"]
          allow:
            - github.com/trueweight/trueweight/internal/run
          deny:
            - {pkg: github.com/trueweight/trueweight/internal, desc: a test reaches only the run}
        cli:
          list-mode: lax
          files: ["${config-path}/internal/**", "!$test"]
          deny:
            - {pkg: github.com/trueweight/trueweight/suites/e2e, desc: it is for tests}
    staticcheck:
      dot-import-whitelist: [github.com/onsi/ginkgo/v2, github.com/onsi/gomega]
  exclusions:
    rules:
      # staticcheck checks dot imports, with the two exceptions above.
      - linters: [revive]
        text: dot-imports

formatters:
  enable: [gofmt]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
