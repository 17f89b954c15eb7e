%YAML 1.2
---
# Every key and action of version 1, in the forms that people type.
version: 1
description: >
  A scenario
  with everything.
real: no
plugin:
  from: testdata/shellhost.yaml
  maxWait: 2 minutes
files: {empty/: , run.sh: "#!/bin/sh\n"}
steps:
- &serve
  call: shellStart
  arguments: {command: curl http://localhost/?a=1, env: {N: 007}, waitForPort: 3_000, timeout: 0x7530}
  commands:
  - run: curl http://localhost/?a=1
    cwd: .
    env: {N: <any>}
    ignore: hup
    script:
    - stdout: {text: 1.10, repeat: 2}
    - stderr: {file: testdata/output.txt}
    - sleep: 20 s
    - listen: 3000
    - stdin: !!str true
    - eof: yes
    - signal: 2
    - stdout: {base64: "Ynll"}
    - die: segv
  includes: {stdout: "1.101.10", stderr: "from a file\n", matched: True}
- wait: 1m
- call: shellMessage
  arguments: {shellId: <shell1>, stdin: "true", newline: false, closeStdin: true, signal: INT}
  includes: {stdout: bye, signal: SIGSEGV}
- <<: *serve
  arguments: {argv: [sleep, '1']}
  commands: {run: [sleep, 1], script: [hang: true]}
  includes: {status: running}
- call: shellStart
  arguments: {command: absent}
  commands: [{run: absent, fail: it's missing}]
  isError: on
  text: <any>it's missing<any>
leftRunning: <shell2>
