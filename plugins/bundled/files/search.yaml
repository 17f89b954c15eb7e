# No option of grep writes a file or runs a program, and a closed grant is
# confined by default: no writes to the workspace, no network, no ~/.ssh.
plugins:
  search:
    path: search.wasm
    version: 0.3.0
    description: Search the workspace's files by regular expression and glob, with bounded, structured results.
    why: It runs grep, which only reads. It sets LC_ALL so that grep passes on lines that are not valid UTF-8.
    setEnv: [LC_ALL]
    allow: [grep -rnIH --null --line-buffered *]
