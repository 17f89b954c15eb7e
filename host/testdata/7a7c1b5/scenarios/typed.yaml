# The keys that this release added, in the forms that people type.
description: Questions, and prompts on a terminal.
plugin:
  from: testdata/shellhost.yaml
  stdin: yes
steps:
- &push
  call: shellStart
  arguments: {command: git push origin HEAD:main}
  questions: {run: git push origin HEAD:main, answer: nobody}
  isError: true
  includes: {code: approval_needed, approvalId: <approval1>}
- <<: *push
  questions: [{run: [git, push, <any>, <any>], answer: no}]
  includes: {code: denied}
- call: shellStart
  arguments: {argv: [git, push]}
  questions:
  - run: git push
    answer: always	# so the next step is not asked
  commands: [{run: git push, stdout: "\ud83d\ude80 pushed\n"}]
  includes: {stdout: "🚀 pushed\n"}
- call: shellStart
  arguments: {argv: [git, push]}
  commands: [{run: git push, exit: 1}]
  includes: {exitCode: 1}
- call: shellStart
  arguments: {command: git gc, unconfined: true}
  questions: [{run: git gc, unconfined: true, answer: once}]
  commands:
  - run: git gc
    stdout: |
      <tmp>

      	indented # and no comment
  includes: {stdout: "<tmp>\n\n\tindented # and no comment\n"}
- call: shellStart
  arguments: {command: git add -p, tty: true, waitFor: 'Stage\?'}
  commands:
  - run: git add -p
    echoes: false
    script:
    - stdout: Stage?
    - {hang: true, reading: true}
  includes: {stdout: Stage?, status: running}
leftRunning: [<shell4>]
