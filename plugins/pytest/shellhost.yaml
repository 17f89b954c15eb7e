plugins:
  pytest:
    path: pytest.wasm
    version: 0.2.0
    description: Runs pytest, and returns counts and only the failures.
    why: It has Python run one script, named by its digest, that runs pytest and reports each test's result.
    allow:
      - >-
        python3 -I -c 'import hashlib, sys; source = sys.stdin.buffer.read();
        exec(source) if hashlib.sha256(source).hexdigest() ==
        "11a71efeee8351c637e37ec81405979037640718aa41f6d9cd55892bed926290"
        else sys.exit("not the runner")' *
    # The script arrives as input.
    stdin: true
    passEnv: [VIRTUAL_ENV, PYTHONPATH]
    # Tests run the project's code, so only confinement limits them. Suites that write beside their sources need write: [.].
    # For a database or an API, list them: network: ["localhost:5432", api.example.com].
    confine: {write: [], network: loopback, publish: false}
