version: "2"
linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - errorlint
    - gocritic
    - intrange
    - lll
    - misspell
    - nolintlint
    - unconvert
    - unparam
    - usestdlibvars
    - wastedassign
  settings:
    gocritic:
      enabled-checks:
        - ruleguard
      settings:
        ruleguard:
          failOn: all
          rules: ${base-path}/build/lint/rules.go
    lll:
      line-length: 120
      tab-width: 1
  exclusions:
    presets:
      - std-error-handling
    rules:
      # A table's row or a wire sample reads best on one line.
      - path: _test\.go
        linters: [lll]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
formatters:
  enable:
    - gofmt
