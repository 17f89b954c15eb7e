description: Recorded, with a question of each kind.
plugin:
  allow: [cat *, sh *]
  ask: [sh]
  confine: {ask: true}
files:
  notes.txt: "café 😀\n\tsecond: line # here\n\e[1mbold\e[0m\u2028\n"
  data.bin: {base64: /wAB}
steps:
  - call: shellStart
    arguments: {command: cat notes.txt}
    commands:
      - run: cat notes.txt
        stdout: "café \U0001F600\n\tsecond: line # here\n\e[1mbold\e[0m\L\n"
        exit: 0
    result:
      shellId: <shell1>
      mode: sync
      status: completed
      completed: true
      stdout: "café \U0001F600\n\tsecond: line # here\nbold\L\n"
      stderr: ""
      exitCode: 0
  - call: shellStart
    arguments: {argv: [cat, data.bin]}
    commands:
      - run: cat data.bin
        stdout: {base64: /wAB}
        exit: 0
    result:
      shellId: <shell2>
      mode: sync
      status: completed
      completed: true
      stdout: "��\x01"
      stderr: ""
      exitCode: 0
      binary: true
  - call: shellStart
    arguments: {argv: [sh, -c, "echo one; echo 'two: 2'; echo why? :-[ >&2; exit 3"]}
    questions: [{run: [sh, -c, <any>], answer: once}]
    commands:
      - run: "sh -c 'echo one; echo '\\''two: 2'\\''; echo why? :-[ >&2; exit 3'"
        stdout: |
          one
          two: 2
        stderr: "why? :-[\n"
        exit: 3
    result:
      shellId: <shell3>
      mode: sync
      status: error
      completed: true
      stdout: |
        one
        two: 2
      stderr: "why? :-[\n"
      exitCode: 3
  - call: shellStart
    arguments: {command: sh -c true}
    questions:
      - run: sh -c true
        answer: nobody
    isError: true
    result:
      error: "\"sh -c true\" needs the user's approval, and has not run. You cannot give that yourself. Tell the user: Run `shellhost approve <approval1>` in a terminal of your own, within 10 minutes. Once they have approved, repeat this call with the same arguments."
      code: approval_needed
      approvalId: <approval1>
  - call: shellStart
    arguments: {command: cat /dev/null, unconfined: true}
    questions: [{run: cat /dev/null, unconfined: true, answer: no}]
    isError: true
    result:
      error: "plugin may not run \"cat /dev/null\" outside the sandbox: the user said no. Do not try it another way: go on without it, or ask them what they would like"
      code: denied
