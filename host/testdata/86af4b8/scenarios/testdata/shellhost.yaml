limits: {maxWait: 20s}
plugins:
  mine: {path: mine.wasm, allow: ["*"], deny: [rm], config: {a: 1.10}}
