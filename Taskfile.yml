version: "3"

tasks:
  default:
    cmds: [task --list]
    silent: true

  build:
    desc: Build ./shellhost
    cmds: [go build -o shellhost ./host/cmd/shellhost]

  build:cross:
    desc: Check that the code and its tests compile for the other systems
    cmds:
      - GOOS=darwin GOARCH=arm64 go vet ./...
      - GOOS=darwin GOARCH=arm64 go build -o /dev/null ./host/cmd/shellhost
      - GOOS=linux GOARCH=arm64 go build -o /dev/null ./host/cmd/shellhost
      - GOOS=wasip1 GOARCH=wasm go vet ./abi ./abi/schema ./plugins/sdk/go/...

  test:
    desc: Run the tests that need only Go
    cmds: [go test ./...]

  test:race:
    desc: Run them under the race detector
    cmds: [go test -race -timeout 30m ./...]

  test:unprivileged:
    desc: As root, run the process, confinement and network tests as an ordinary user
    cmds:
      - go test -exec {{.ROOT_DIR}}/.ci/as-user ./tracker/...
      - go test -exec {{.ROOT_DIR}}/.ci/as-user ./host/internal/sandbox/...

  test:day:
    desc: Do a day's work in the sandbox with real tools (they are in .ci/toolchains); as root, do it as an ordinary user too
    env:
      SHELLHOST_BINARY: "{{.ROOT_DIR}}/.bin/shellhost"
    cmds:
      - go build -o "$SHELLHOST_BINARY" ./host/cmd/shellhost
      - go test -tags polyglot -count 1 ./host/cmd/shellhost/internal/daywork
      - if [ "$(id -u)" = 0 ]; then go test -tags polyglot -count 1 -exec {{.ROOT_DIR}}/.ci/as-user ./host/cmd/shellhost/internal/daywork; fi

  test:kernels:
    desc: Boot Debian's kernels (or KERNELS, such as 6.1-amd64) under QEMU, and run doctor and the sandbox's tests (or those of PACKAGES that match RUN) in each
    env:
      KERNELS: "{{.KERNELS}}"
      PACKAGES: "{{.PACKAGES}}"
      RUN: "{{.RUN}}"
    cmds: [.ci/kernels/run]

  test:polyglot:
    desc: Build and test the Rust, TypeScript, AssemblyScript and C kits and plugins (toolchains are in .ci/toolchains)
    cmds: [go test -tags polyglot -timeout 30m ./plugins/... ./host/cmd/shellhost/internal/scaffold]

  test:interop:
    desc: Test with MCP clients from npm and PyPI
    cmds: [go test -tags interop -timeout 30m -run Foreign ./host/cmd/shellhost]

  test:deploy:
    desc: Test the manifests and a host over ssh with real servers (they are in .ci/toolchains); as root, run the pod too
    cmds: [go test -tags deploy -count 1 ./examples/deploy]

  test:agents:
    desc: Install Claude Code, Codex and Gemini CLI, and have each call the tools for a scripted model, with no network
    cmds:
      - host/cmd/shellhost/internal/agents/with-agents go test -tags agents -v -count 1 -timeout 30m ./host/cmd/shellhost/internal/agents

  soak:
    desc: Run OPERATIONS (default 100000) concurrent starts, reads, writes, cancellations and kills, picked by SEED (default 1)
    cmds:
      - go test -v -count 1 -timeout 1h -run '^TestSoak$' ./host -soak.operations {{.OPERATIONS | default 100000}} -soak.seed {{.SEED | default 1}}

  fuzz:
    desc: Run each fuzz target for FUZZTIME (default 20s)
    cmds:
      - for:
          - FuzzParse ./abi
          - FuzzCleaner ./tracker/internal/output/text
          - FuzzRedrawer ./tracker/internal/output/search
          - FuzzPattern ./tracker/internal/output/search
          - FuzzLine ./host/internal/policy
          - FuzzParseDump ./host/internal/session
          - FuzzRead ./host/internal/session
          - FuzzParseRule ./host/internal/sandbox/egress
          - FuzzAnswer ./host/internal/sandbox/egress
          - FuzzRequest ./host/internal/sandbox/egress
          - FuzzParseSYN ./host/internal/sandbox/egress
          - FuzzNpmrcKeepsNoSecret ./host/internal/sandbox/tools
          - FuzzURLKeepsNoPassword ./host/internal/secret
          - FuzzLoad ./host/config
          - FuzzParseResult ./host/internal/wasm
          - FuzzRewrite ./host/internal/wasm/rewrite
          - FuzzParseEvent ./plugins/gotest
        cmd: go test -run '^$' -fuzztime {{.FUZZTIME | default "20s"}} -fuzzminimizetime 5x -fuzz {{.ITEM}}

  api:
    desc: Fail if a Go name that a release documented is gone or has changed
    cmds: [.ci/check-api]

  lint:
    desc: Lint the Go code and its tests
    cmds:
      - go mod tidy -diff
      - golangci-lint run ./... ./tracker/testdata/check ./.ci/api

  lint:polyglot:
    desc: Lint the Rust, TypeScript, AssemblyScript and C code
    cmds: [.ci/lint-polyglot]

  generate:
    desc: Generate the schemas and the kits' types from package abi, and rebuild every embedded plugin (toolchains are in .ci/toolchains)
    cmds: [go generate ./abi ./plugins/...]

  generate:bundled:
    desc: Rebuild the plugins that shellhost add installs by name, or those named after --
    cmds: ["plugins/bundled/rebuild {{.CLI_ARGS}}"]

  plugins:check:
    desc: Fail if an embedded plugin is not what its source builds
    cmds:
      - |
        sums() { cksum plugins/shell/shell.wasm plugins/declared/declared.wasm plugins/bundled/files/*; }
        before=$(sums)
        go generate ./plugins/...
        stale=$(sums | grep -vxF "$before" | cut -d' ' -f3)
        [ -z "$stale" ] || { echo "These were stale; commit the rebuilt ones:" $stale >&2; exit 1; }

  bench:
    desc: Run every benchmark, in a form that benchstat reads (COUNT repeats them)
    cmds:
      - go test -run '^$' -bench . -count {{.COUNT | default 1}} -p 1 -timeout 1h $(go list ./... | grep -v sidebyside)
      - go test -run '^$' -bench . -count {{.COUNT | default 1}} -benchtime 1x -timeout 1h ./host/cmd/shellhost/internal/sidebyside

  bench:peers:
    desc: Install Codex, Desktop Commander and sandbox-runtime, and run the side-by-side benchmarks on them too
    cmds:
      - host/cmd/shellhost/internal/sidebyside/with-peers go test -run '^$' -bench . -count {{.COUNT | default 1}} -benchtime 1x -timeout 1h ./host/cmd/shellhost/internal/sidebyside
