version: "2"

run:
  build-tags: [examples]

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - errorlint
    - gocritic
    - gocyclo
    - intrange
    - misspell
    - modernize
    - nilerr
    - nolintlint
    - revive
    - unconvert
    - unparam
    - usestdlibvars
    - usetesting
  settings:
    errcheck:
      exclude-functions:
        - (io.ReadCloser).Close
    gocyclo:
      min-complexity: 20
    depguard:
      rules:
        decisions-have-no-io:
          files: ["**/responder/internal/turn/*.go", "**/gate/internal/change/*.go", "**/internal/ledger/*.go", "!$test"]
          deny:
            - pkg: github.com/nats-io
            - pkg: net
            - pkg: os
            - pkg: context
        nothing-imports-the-wiring:
          files: ["**/internal/**", "**/ingest/**", "**/responder/**", "**/gate/**", "**/kv/**", "!$test"]
          deny:
            - pkg: github.com/turngate/turngate/pipeline
        storage-is-at-the-bottom:
          files: ["**/internal/journal/**", "**/internal/store/**", "**/kv/**", "!$test"]
          deny:
            - pkg: github.com/turngate/turngate/ingest
            - pkg: github.com/turngate/turngate/responder
            - pkg: github.com/turngate/turngate/internal/api

formatters:
  enable:
    - gofmt
    - goimports
  settings:
    goimports:
      local-prefixes: [github.com/turngate/turngate]
