plugins:
  mine: {path: mine.wasm, allow: [git *], ask: [git push], confine: {network: [localhost:6379], ask: true}}
