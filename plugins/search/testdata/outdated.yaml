# No option of grep writes a file or runs a program, and a closed grant is
# confined by default: no writes to the workspace, no network, no ~/.ssh.
plugins:
  search:
    path: search.wasm
    allow: [grep -rnIH --null --line-buffered *]
