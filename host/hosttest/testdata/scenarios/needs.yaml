description: Needs, alone and with a command under ask.
plugin:
  allow: [git *]
  ask: [git push]
  confine: {ask: true, network: loopback}
files: {out/: ""}
steps:
  - call: shellStart
    arguments: {command: git fetch, needs: {write: out, network: example.com}}
    questions: [{needs: {write: [<workspace>/out], network: [example.com]}, answer: no}]
    isError: true
    includes: {code: denied}
  - call: shellStart
    arguments: {command: git push, needs: {network: example.com}}
    questions: [{run: git push, needs: {network: example.com}, answer: once}]
    commands: [{run: git push}]
  - call: shellStart
    arguments: {command: git fetch, needs: {network: example.com}}
    commands: [{run: git fetch}]
