# Every option is spelt out, so each * stands for revisions and paths alone.
# A closed grant is confined by default: git can write nothing in the workspace, and has no network.
plugins:
  git:
    path: ../target/wasm32-unknown-unknown/release/git.wasm
    allow:
      - git --literal-pathspecs --no-optional-locks status --porcelain=v2 --branch --untracked-files=normal -z -- *
      - git --literal-pathspecs diff --no-ext-diff --no-textconv --no-color --no-prefix --submodule=short -M --raw --numstat -p -z --ours -- *
      - git --literal-pathspecs diff --no-ext-diff --no-textconv --no-color --no-prefix --submodule=short -M --raw --numstat -p -z --cached --end-of-options *
      - git --literal-pathspecs diff --no-ext-diff --no-textconv --no-color --no-prefix --submodule=short -M --raw --numstat -p -z --end-of-options *
      - git --literal-pathspecs log --no-show-signature --format=%H%x00%P%x00%aN%x00%aE%x00%aI%x00%s%x00%b -z --end-of-options *
      - git --literal-pathspecs log -1 --first-parent --sparse --no-show-signature --format=%H%x00%P%x00%aN%x00%aE%x00%aI%x00%s%x00%b --no-ext-diff --no-textconv --no-color --no-prefix --submodule=short -M --raw --numstat -p -z --end-of-options *
      - git --literal-pathspecs cat-file blob -- *
