# Every key of the first release. People keep their files for years, so this
# one must always load to the same values: add a new sample rather than edit it.
$schema: ../../../../docs/config.schema.json
workspace: project
shell: /bin/bash
limits:
  runningShells: 64
  finishedShells: 100
  outputPerStream: 16MiB
  outputTotal: 512MiB
  maxWait: 45s
clients:
  ci: {tokenEnv: CI_AGENT_TOKEN, plugins: [git], workspace: /srv/ci}
  desk:
    tokenEnv: DESK_TOKEN
plugins:
  shell:
    deny: [git push]
    confine: true
  git:
    path: plugins/git.wasm
    sha256: 9f2c000000000000000000000000000000000000000000000000000000000001
    allow: [git status, git log *]
    deny:
      - git log --output
    stdin: true
    setEnv: [GIT_TRACE]
    passEnv: [GITHUB_TOKEN, GO*]
    shells: all
    confine: {write: [.git], hide: [~/private], network: inet}
    config: {key: value}
    memory: 128MiB
    computeTime: 300ms
    maxWait: 20s
  lint:
    path: /opt/lint.wasm
    allow: ["*"]
    shells: own
    confine: false
