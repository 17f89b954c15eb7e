# Every option is spelt out, so each * stands for revisions and paths alone. Most options undo a setting of the user's.
# A closed grant is confined by default: git can write nothing in the workspace, and has no network.
plugins:
  git:
    path: ../target/wasm32-unknown-unknown/release/git.wasm
    version: 0.3.0
    description: Read a git repository's status, diffs, log and files, as structured results.
    why: >-
      It runs only git commands that read, each with fixed options that keep your git settings out of the results.
      Git LFS must store what it hashes, so it is sent to TMPDIR, which the plugin sets only where there is none.
    setEnv: [TMPDIR]
    allow:
      # Where the folder is in its repository, and what a path names.
      - git rev-parse --is-inside-work-tree --show-prefix
      - git ls-files --cached --full-name -z -- *
      - git ls-files --others --full-name -z -- *
      - git ls-tree -r --full-tree -z --end-of-options *
      - git rev-list -1 --all --full-history --end-of-options *
      # status
      - >-
        git --config-env=lfs.storage=TMPDIR --no-optional-locks
        -c status.showUntrackedFiles=normal -c status.renames=true -c status.renameLimit=1000 -c diff.orderFile=/dev/null
        status --porcelain=v2 --branch --ignore-submodules=none -z -- *
      # diff: unstaged, staged, and between revisions
      - >-
        git --config-env=lfs.storage=TMPDIR diff
        --no-ext-diff --no-textconv --no-color --no-prefix --no-relative --submodule=short --ignore-submodules=untracked
        --diff-algorithm=myers --indent-heuristic --inter-hunk-context=0 -U3 -O/dev/null -M -l1000 --raw --numstat -z
        --ours -- *
      - >-
        git --config-env=lfs.storage=TMPDIR diff
        --no-ext-diff --no-textconv --no-color --no-prefix --no-relative --submodule=short --ignore-submodules=untracked
        --diff-algorithm=myers --indent-heuristic --inter-hunk-context=0 -U3 -O/dev/null -M -l1000 --raw --numstat -z
        --cached --end-of-options *
      - >-
        git --config-env=lfs.storage=TMPDIR diff
        --no-ext-diff --no-textconv --no-color --no-prefix --no-relative --submodule=short --ignore-submodules=untracked
        --diff-algorithm=myers --indent-heuristic --inter-hunk-context=0 -U3 -O/dev/null -M -l1000 --raw --numstat -z
        --end-of-options *
      # log
      - >-
        git -c mailmap.file= -c mailmap.blob= log
        --no-follow --no-show-signature --encoding=UTF-8 --format=%H%x00%P%x00%aN%x00%aE%x00%aI%x00%s%x00%b -z
        --end-of-options *
      # show: a commit, and a file
      - >-
        git -c mailmap.file= -c mailmap.blob= log
        --no-follow --no-show-signature --encoding=UTF-8 --format=%H%x00%P%x00%aN%x00%aE%x00%aI%x00%s%x00%b
        -1 --first-parent --sparse --root
        --no-ext-diff --no-textconv --no-color --no-prefix --no-relative --submodule=short --ignore-submodules=untracked
        --diff-algorithm=myers --indent-heuristic --inter-hunk-context=0 -U3 -O/dev/null -M -l1000 --raw --numstat -z
        --end-of-options *
      - git cat-file blob -- *
