plugins:
  gotest:
    path: gotest.wasm
    version: 0.3.0
    description: Runs Go tests, and reports counts, build errors and only the failures.
    why: It runs go test, and so the project's own code, which cannot change the workspace, and reaches only the servers that it starts itself.
    allow: [go test -json *]
    # What decides how Go builds, so that the results are those of your own go test.
    # XDG_CONFIG_HOME is where it finds the settings of go env -w.
    passEnv: [GOROOT, GOPATH, GOMODCACHE, GOFLAGS, GOWORK, GOEXPERIMENT, GOENV, XDG_CONFIG_HOME, CGO_ENABLED, CGO_CFLAGS, CGO_LDFLAGS, CC]
    # Suites that write beside their sources need write: [.].
    # For a database or an API, list them: network: ["localhost:5432", api.example.com].
    confine: {write: [], network: loopback, publish: false}
