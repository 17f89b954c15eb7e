# How each kit spells the ABI. A new field needs no entry here, unless it is the first of its Go type.
#
# types maps a field's Go type to the kit's, in which %s is the struct or enum that it names.
# releasedNames and releasedTypes are where a kit was released with something that these rules would not give.

- file: go/types.go
  template: go.tmpl
  releasedTypes: {ShellReply.Mode: string, Process.Stdout: string, Process.Stderr: string}

- file: rust/src/types.rs
  template: rust.tmpl
  fieldNames: snake
  valueNames: short
  types: {
    string: String, bool: bool, int: u32, int64: i64, float64: f64,
    "*string": Option<String>, "*bool": Option<bool>, "*int": Option<u32>, "*int64": Option<i64>,
    "*float64": Option<f64>, "[]int": Vec<u16>,
    "[]string": Vec<String>, "map[string]string": "BTreeMap<String, String>",
    embedded: "%s", enum: "%s", list: Vec<%s>, record: "%s",
  }
  releasedNames: {StartRequest: Start, MessageRequest: Message, ListRequest: List, ShellReply: Reply}
  releasedTypes: {
    Options.Timeout: Option<u64>, Options.WaitForPort: u16, Options.Rows: u16, Options.Cols: u16,
    StartRequest.KillAfter: u64, MessageRequest.Grace: Option<u64>, ShellReply.MatchCount: Option<u64>, Exit.ExitCode: Option<i32>, Ended.ExitCode: Option<i32>,
    Range.Bytes: u64, Match.Line: u64, Process.PID: Option<u32>,
  }

- file: assemblyscript/assembly/types.ts
  template: assemblyscript.tmpl
  fieldNames: json
  valueNames: short
  types: {
    string: string, bool: bool, int: i32, int64: i64, float64: f64,
    "*string": string, "*bool": Flag, "*int": i32, "*int64": i64, "*float64": f64, "[]int": "i32[]",
    "[]string": "string[]", "map[string]string": "Map<string, string>",
    enum: string, list: "%s[]", record: "%s | null",
  }
  releasedNames: {ShellReply: Reply}
  releasedTypes: {ShellReply.MatchCount: i64}

- file: c/shellhost.h
  template: c.tmpl
  typePrefix: sh_
  fieldNames: snake
  valueNames: macro
  types: {
    string: "const char *", bool: bool, int: int64_t, int64: int64_t, float64: double,
    "*string": sh_text, "*bool": sh_opt_bool, "*int": sh_opt_int, "*int64": sh_opt_int,
    "*float64": sh_opt_double, "[]int": sh_ints,
    "[]string": sh_strings, "map[string]string": sh_strings,
    embedded: "%s", enum: "%s", list: "struct { %s *items; size_t count; }", record: "%s",
  }
  releasedNames: {
    ShellReply: sh_reply, Format: sh_output_format, Format.FormatText: SH_CLEAN_TEXT,
    Options.ShowStdIn: show_stdin, Exit.ExitCode: code,
    # C reserves stdin, stdout and stderr.
    MessageRequest.Stdin: input, ShellReply.Stdout: out, ShellReply.Stderr: err, Process.Stdout: out, Process.Stderr: err,
  }
  # These may contain NUL.
  releasedTypes: {
    StartRequest.StdinContent: sh_text, MessageRequest.Stdin: sh_text, ShellReply.Stdout: sh_text,
    ShellReply.Stderr: sh_text, Match.Text: sh_text, Process.Command: sh_text,
  }

- file: typescript/types.ts
  template: typescript.tmpl
  fieldNames: json
  types: {
    string: string, bool: boolean, int: number, int64: number, float64: number,
    "*string": string, "*bool": boolean, "*int": number, "*int64": number, "*float64": number, "[]int": "number[]",
    "[]string": "readonly string[]", "map[string]string": "Record<string, string>",
    enum: "%s", list: "%s[]", record: "%s",
  }
