version: "3"

tasks:
  build:
    desc: Build bin/turngate
    cmd: go build -o bin/turngate ./cmd/turngate

  test:
    desc: Run every test
    cmd: go test ./...

  full:
    desc: Run every test, with the long runs at the size that CI uses
    env: {FULL_TESTS: 1}
    cmd: go test ./...

  race:
    desc: Run every test under the race detector
    cmd: go test -race ./...

  browser:
    desc: Test the console and the example page, which needs Chromium and Node
    cmds:
      - npm ci --prefix examples/page --prefer-offline --no-audit --no-fund
      - go -C e2e/browser test -count 1 ./...

  examples:
    desc: Install, lint and test the example agents, which need Python and Node
    cmds:
      - examples/support/check
      - e2e/clients/check
      - go test ./e2e -tags examples -run Example -count 1

  clients:
    desc: Lint the Python and TypeScript packages, and test them as installed, with the real frameworks
    cmds:
      - clients/python/check
      - clients/typescript/check

  realmodel:
    desc: Run turns on llama-server, with the model in REALMODEL_GGUF or a small one that it fetches, and a voice note on Whisper
    cmd: go test ./e2e -tags realmodel -run RealModel -v -count 1 -timeout 30m

  simulate:
    desc: Check the promises in long runs of both simulations
    cmds:
      - go test ./responder/worker -run SimulatedWorkers -seeds 1000 -timeout 0
      - go test ./responder/worker -run SimulatedDeciders -seeds 1000000 -timeout 0

  faults:
    desc: Run real faults on three nodes for ten minutes
    cmds:
      - go test ./e2e -run TestChaos -v -faults 10m -timeout 15m

  fuzz:
    desc: Fuzz each parser for a minute
    cmd: |
      for package in $(go list ./...); do
        for target in $(go test $package -list '^Fuzz' | grep '^Fuzz' || true); do
          go test $package -run '^$' -fuzz "^$target$" -fuzztime 1m
        done
      done

  scale:
    desc: Measure long conversations, a long log, reads at scale, idle conversations and a soak
    cmd: go test ./cmd/turngate/internal/bench -run '^$' -bench . -benchtime 1x -timeout 30m

  lint:
    desc: Run go vet, golangci-lint, which must be installed, and the check of the exported API
    cmds:
      - go vet ./...
      - golangci-lint run ./...
      - bash .ci/api

  run:
    desc: Start the service
    cmd: go run ./cmd/turngate serve
