version: "2"

run:
  build-tags: [examples, realmodel, upgrade]
  allow-parallel-runners: true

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
          files: ["**/responder/worker/internal/turn/*.go", "**/gate/internal/change/*.go", "**/internal/kit/diff/*.go", "**/internal/journal/ledger/*.go", "**/internal/journal/story/*.go", "**/internal/window/*.go", "!$test"]
          deny:
            - pkg: github.com/nats-io
            - pkg: net
            - pkg: os
            - pkg: context
        testkit:
          files: ["!$test"]
          deny:
            - pkg: github.com/turngate/turngate/internal/testkit

formatters:
  enable:
    - gofmt
    - goimports
  settings:
    goimports:
      local-prefixes: [github.com/turngate/turngate]
