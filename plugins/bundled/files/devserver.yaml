plugins:
  devserver:
    path: devserver.wasm
    version: 0.3.0
    description: Starts, watches and stops the project's development server.
    why: It runs the project's own dev script, which listens on a port and writes its builds and caches in the workspace.
    allow: [npm run dev]
    # Many watchers quit when their input ends. The plugin keeps it open, and writes nothing.
    stdin: true
    # Servers make folders such as .next and .svelte-kit. If yours exist already, list only those and node_modules.
    # If it needs a database or an API, list them: network: ["localhost:5432", api.example.com].
    confine: {network: loopback, write: [.]}
    config:
      command: npm run dev
