version: 1
description: Each kind of entry lands in its list, whatever its name contains.
plugin: {from: ../shellhost.yaml}
steps:
  - call: status
    commands:
      - run: git rev-parse --is-inside-work-tree --show-prefix
        stdout: "true\n\n"
      - run: git <any> status --porcelain=v2 <any> -z --
        script:
          - stdout: "# branch.oid c0ffee\0# branch.head main\0# branch.upstream origin/main\0# branch.ab +2 -1\0"
          - stdout: "1 AM N... 000000 100644 100644 0 a two words.txt\0"
          - stdout: "2 R. N... 100644 100644 100644 a a R100 new\0? old\0"
          - stdout: "u UU N... 100644 100644 100644 100644 a b c both.txt\0? line\nbreak\0"
    result:
      branch: main
      commit: c0ffee
      upstream: {name: origin/main, ahead: 2, behind: 1}
      staged:
        - {path: two words.txt, change: added}
        - {path: new, change: renamed, from: "? old"}
      unstaged:
        - {path: two words.txt, change: modified}
      conflicted: [both.txt]
      untracked: ["line\nbreak"]
