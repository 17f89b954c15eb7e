# Every key of this release. The entries git and greeter are as shellhost add wrote them.
$schema: ../../../docs/config.schema.json
workspace: project
shell: bash
login: true
limits:
  runningShells: 32
  finishedShells: 50
  outputPerStream: 8 MB
  outputTotal: 1.5GiB
  maxWait: 1m30s
clients:
  ci: {tokenEnv: CI_AGENT_TOKEN, plugins: [project], workspace: /srv/ci}
plugins:
  shell:
    deny: &never [git push --force, 'rm -rf /']
    ask: [git push, npm publish]
    eachShell: {memory: 2GiB, processes: 500}
    confine:
      write: [., ~/notes]
      hide: [~/private, .env]
      show: ~/.npmrc
      protect: [Makefile]
      network: [example.com, "*.example.org", localhost:6379, 10.0.0.5:5432]
      publish: [3000, 8080]
      isolate: true
      ask: true
  project:
    deny: *never
    binPath: [.venv/bin]
    confine: {write: [.], network: [localhost:5432], publish: false}
    tools:
      test:
        description: >
          Run the tests
          of some files.
        arguments:
          files: {type: array, items: {type: string, minLength: 1, maxLength: 200}, minItems: 1, maxItems: 20, uniqueItems: true}
          match: {type: string, pattern: '^\w+$', title: Match, examples: [slow], deprecated: false, $comment: For -k.}
        required: [files]
        run: [pytest, -q, "-k={match}", --, "{files}"]
      count:
        arguments:
          top: {type: integer, minimum: 1, maximum: 0x10, default: 2, description: How many words to list.}
          share: {type: [number, "null"], exclusiveMinimum: 0, exclusiveMaximum: 1.5}
          order: {enum: [up, down]}
          options:
            type: object
            properties: {format: {const: 1}}
            required: [format]
            additionalProperties: false
        run:
          - python3
          - count.py
          - 1.10
        json: true
        readOnly: yes
  lint:
    path: plugins/lint.wasm
    allow: [ruff check *]
    shells: all
    confine: {network: loopback}
  git:
    path: /home/ann/.local/share/shellhost/plugins/7830037a6c23/git-0be65af80f75b6e7.wasm
    sha256: 0be65af80f75b6e7582eaf98f9ce96a92fe3d3583456ccf9553c5299be6d9a14
    source: git
    version: 0.2.0
    description: "Read a git repository's status, diffs, log and files, as structured results."
    why: "It runs only git commands that read, each with fixed options that keep your git settings out of the results. Git LFS must store what it hashes, so it is sent to TMPDIR, which the plugin sets only where there is none."
    setEnv: [TMPDIR]
    allow:
      - git rev-parse --is-inside-work-tree --show-prefix
      - git ls-files --cached --full-name -z -- *
      - git ls-files --others --full-name -z -- *
      - git ls-tree -r --full-tree -z --end-of-options *
      - git rev-list -1 --all --full-history --end-of-options *
      - git --config-env=lfs.storage=TMPDIR --no-optional-locks -c status.showUntrackedFiles=normal -c status.renames=true -c status.renameLimit=1000 -c diff.orderFile=/dev/null status --porcelain=v2 --branch --ignore-submodules=none -z -- *
      - git --config-env=lfs.storage=TMPDIR diff --no-ext-diff --no-textconv --no-color --no-prefix --no-relative --submodule=short --ignore-submodules=untracked --diff-algorithm=myers --indent-heuristic --inter-hunk-context=0 -U3 -O/dev/null -M -l1000 --raw --numstat -z --ours -- *
      - git --config-env=lfs.storage=TMPDIR diff --no-ext-diff --no-textconv --no-color --no-prefix --no-relative --submodule=short --ignore-submodules=untracked --diff-algorithm=myers --indent-heuristic --inter-hunk-context=0 -U3 -O/dev/null -M -l1000 --raw --numstat -z --cached --end-of-options *
      - git --config-env=lfs.storage=TMPDIR diff --no-ext-diff --no-textconv --no-color --no-prefix --no-relative --submodule=short --ignore-submodules=untracked --diff-algorithm=myers --indent-heuristic --inter-hunk-context=0 -U3 -O/dev/null -M -l1000 --raw --numstat -z --end-of-options *
      - git -c mailmap.file= -c mailmap.blob= log --no-follow --no-show-signature --encoding=UTF-8 --format=%H%x00%P%x00%aN%x00%aE%x00%aI%x00%s%x00%b -z --end-of-options *
      - git -c mailmap.file= -c mailmap.blob= log --no-follow --no-show-signature --encoding=UTF-8 --format=%H%x00%P%x00%aN%x00%aE%x00%aI%x00%s%x00%b -1 --first-parent --sparse --root --no-ext-diff --no-textconv --no-color --no-prefix --no-relative --submodule=short --ignore-submodules=untracked --diff-algorithm=myers --indent-heuristic --inter-hunk-context=0 -U3 -O/dev/null -M -l1000 --raw --numstat -z --end-of-options *
      - git cat-file blob -- *
  greeter:
    path: /home/ann/.local/share/shellhost/plugins/7830037a6c23/greeter-6a48245edbb4c4e4.wasm
    sha256: 6a48245edbb4c4e4784138d1bb5bdbeb84421134e3fc4f021c783610900022a2
    source: /home/ann/greeter.wasm
    version: "1.10"
    description: "Greets people, in any script \U0001F600."
    why: |-
      It keeps a list.
      Nothing leaves the machine.
    allow: [echo hello *, "printf 'a, b'"]
    deny: [echo hello root]
    ask: [touch *]
    stdin: true
    setEnv: [GREETING]
    passEnv: [LANG*]
    confine: {write: [.greeted], hide: [~/private]}
    config: {mode: "010", jobs: 4}
    memory: 64MiB
    computeTime: 5s
    maxWait: 20s
