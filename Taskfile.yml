version: "3"

tasks:
  build:
    desc: Build bin/turngate
    cmd: go build -o bin/turngate ./cmd/turngate

  test:
    desc: Run every test
    cmd: go test ./...

  race:
    desc: Run every test under the race detector
    cmd: go test -race ./...

  browser:
    desc: Test the console in Chromium, which must be installed
    cmd: go -C e2e/browser test ./...

  lint:
    desc: Run go vet and golangci-lint, which must be installed
    cmds:
      - go vet ./...
      - golangci-lint run ./...

  run:
    desc: Start the service
    cmd: go run ./cmd/turngate serve
