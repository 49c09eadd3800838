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
        plugin:
          files: ["**/plugin/**", "**/cmd/gatewayapi-plugin/**", "!$test"]
          deny:
            - pkg: github.com/trueweight/trueweight/internal
              desc: the plugin ships alone and imports nothing of the harness
        provider:
          files: ["**/providers/contour/**"]
          deny:
            - pkg: github.com/trueweight/trueweight/internal
              desc: this provider shows that the public API is enough to write one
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
