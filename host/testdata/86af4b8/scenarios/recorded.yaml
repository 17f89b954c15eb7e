version: 1
plugin: {from: testdata/shellhost.yaml}
files: {sub/note: "one\ntwo\n"}
steps:
  - call: shellStart
    arguments: {argv: [cat, note], cwd: sub}
    commands:
      - run: cat note
        cwd: sub
        stdout: |
          one
          two
        exit: 0
    result:
      shellId: <shell1>
      mode: sync
      status: completed
      completed: true
      stdout: |
        one
        two
      stderr: ""
      exitCode: 0
  - call: shellStart
    arguments: {command: "printf 'tab\\there \\033[1m\\0 e\\314\\201 \\360\\237\\230\\200: #*\\r\\n'; printf '\\377' >&2; exit 3", format: base64}
    commands:
      - run: "printf 'tab\\there \\033[1m\\0 e\\314\\201 \\360\\237\\230\\200: #*\\r\\n'; printf '\\377' >&2; exit 3"
        stdout: "tab\there \e[1m\0 e\u0301 😀: #*\r\n"
        stderr: {base64: /w==}
        exit: 3
    result:
      shellId: <shell2>
      mode: sync
      status: error
      completed: true
      stdout: dGFiCWhlcmUgG1sxbQAgZcyBIPCfmIA6ICMqDQo=
      stderr: /w==
      exitCode: 3
  - call: shellStart
    arguments: {command: "read name; echo $name in $PWD; read more"}
    commands:
      - run: "read name; echo $name in $PWD; read more"
        script:
          - stdin: "ann\n"
          - stdout: "ann in <workspace>\n"
          - hang: true
    result:
      shellId: <shell3>
      mode: async
      status: running
      completed: false
      stdout: ""
      stderr: ""
      waitingForInput: true
  - call: shellMessage
    arguments: {shellId: <shell3>, stdin: ann, waitFor: "in .*\n"}
    result:
      shellId: <shell3>
      status: running
      completed: false
      stdout: "ann in <workspace>\n"
      stderr: ""
      matched: true
  - call: shellStart
    arguments: {argv: [sleep, "600"], timeout: 0}
    commands:
      - run: sleep 600
        script:
          - signal: SIGTERM
          - die: SIGTERM
    result:
      shellId: <shell4>
      mode: async
      status: running
      completed: false
      stdout: ""
      stderr: ""
  - call: shellMessage
    arguments: {shellId: <shell4>, terminate: true}
    result:
      shellId: <shell4>
      status: terminated
      completed: true
      stdout: ""
      stderr: ""
      signaled: true
      signal: SIGTERM
  - call: shellStart
    arguments: {argv: [/no/such/program]}
    commands:
      - run: /no/such/program
        fail: "cannot run /no/such/program: no such file or directory"
    isError: true
    result:
      error: "cannot run /no/such/program: no such file or directory"
      code: spawn_failed
      shellId: <shell5>
  - call: shellStart
    arguments: {command: rm note}
    isError: true
    result:
      error: "mine may not run \"rm note\": its grant denies rm"
      code: denied
leftRunning: [<shell3>]
