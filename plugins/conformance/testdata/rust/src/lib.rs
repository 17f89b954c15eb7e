//! The conformance plugin, written with the Rust kit. The suite says what each tool must do.

use std::time::{Duration, UNIX_EPOCH};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use shellhost::{
    Error, Format, List, ListReply, Message, Options, Output, Overflow, Reply, Result, Start,
    Status, Stream, Tool, clock, console::println,
};

shellhost::tools![
    Tool::new("echo", "Return the arguments.", |args: Echo| Ok(args))
        .read_only()
        .meta("example.com/rank", 1),
    Tool::new("start", "Start a shell.", start),
    Tool::new("message", "Message a shell.", message),
    Tool::new("list", "List shells.", list),
    Tool::new("run", "Run a command to its end.", run),
    Tool::new("resume", "Resume a run.", resume),
    Tool::new("everything", "Send every field.", everything),
    Tool::new("config", "Read a setting.", config),
    Tool::new("crash", "Crash.", crash),
    Tool::new("folders", "Name the folders.", folders),
    Tool::new("progress", "Report progress.", progress),
    Tool::new("image", "Attach a command's output.", image),
    Tool::with_output_schema("chart", "Draw a chart.", chart),
    Tool::new("clock", "Print, and tell the time.", tell_time),
];

#[derive(Deserialize, Serialize, JsonSchema)]
struct Echo {
    /// Any text.
    text: String,
    #[serde(default = "seven")]
    #[schemars(range(min = 1, max = 100))]
    count: i64,
    #[serde(default)]
    ratio: f64,
    #[serde(default)]
    flag: bool,
    #[serde(default)]
    words: Vec<String>,
    #[serde(default)]
    stream: Pipe,
}

fn seven() -> i64 {
    7
}

#[derive(Default, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Pipe {
    #[default]
    Stdout,
    Stderr,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
struct Shell {
    command: String,
    argv: Vec<String>,
    shell_id: String,
    stdin: String,
    terminate: bool,
    timeout: Option<u64>,
    format: Format,
    status: Option<Status>,
}

impl Shell {
    fn options(&self) -> Options {
        Options {
            timeout: self.timeout,
            format: self.format,
            ..Options::default()
        }
    }

    fn start(self) -> Start {
        Start {
            options: self.options(),
            argv: self.argv,
            stdin_content: self.stdin,
            ..Start::command(self.command)
        }
    }
}

fn start(args: Shell) -> Result<Reply> {
    args.start().send()
}

fn message(args: Shell) -> Result<Reply> {
    Message {
        options: args.options(),
        stdin: args.stdin,
        terminate: args.terminate,
        ..Message::to(args.shell_id)
    }
    .send()
}

fn list(args: Shell) -> Result<ListReply> {
    List {
        status: args.status,
        ..List::default()
    }
    .send()
}

fn run(args: Shell) -> Result<Value> {
    args.start().run().map(summary)
}

fn resume(args: Shell) -> Result<Value> {
    shellhost::resume(&args.shell_id).map(summary)
}

fn summary(output: Output) -> Value {
    let digest = |bytes: &[u8]| {
        let fnv = bytes.iter().fold(2166136261u32, |hash, byte| {
            (hash ^ u32::from(*byte)).wrapping_mul(16777619)
        });
        json!({"bytes": bytes.len(), "fnv": fnv})
    };
    json!({
        "status": output.status,
        "exitCode": output.exit.exit_code.unwrap_or(-1),
        "stdout": digest(&output.stdout),
        "stderr": digest(&output.stderr),
    })
}

// The defaults are for the fields that the ABI gains later.
#[allow(clippy::needless_update)]
fn everything((): ()) -> Result<Value> {
    let options = Options {
        description: "description".into(),
        timeout: Some(0),
        wait_for: "waitFor".into(),
        wait_for_port: 8080,
        max_output: 4096,
        overflow: Overflow::Keep,
        format: Format::Raw,
        rows: 24,
        cols: 80,
        close_stdin: true,
        show_std_in: Some(true),
        show_stdout: Some(false),
        ..Options::default()
    };
    let start = Start {
        command: "command".into(),
        argv: vec!["argv".into(), String::new()],
        stdin_content: "stdinContent".into(),
        cwd: "cwd".into(),
        env: [("NAME".into(), "a=b".into())].into(),
        tty: true,
        kill_after: 5_000_000_000,
        needs: shellhost::Needs {
            show: vec!["a".into()],
            env: vec!["B".into()],
            ..Default::default()
        },
        options: options.clone(),
        ..Start::default()
    };
    let message = Message {
        shell_id: "shellId".into(),
        stdin: "stdin".into(),
        newline: Some(false),
        signal: "signal".into(),
        terminate: true,
        offset: Some(-5_000_000_000),
        stream: Some(Stream::Stderr),
        search: "search".into(),
        context: 2,
        shell_ids: vec!["a".into(), "b".into()],
        grace: Some(0),
        options,
        ..Message::default()
    };
    let list = List {
        status: Some(Status::Running),
        verbose: true,
        limit: 3,
        ..List::default()
    };
    Ok(json!({"start": start.send()?, "message": message.send()?, "list": list.send()?}))
}

fn config((): ()) -> Result<String> {
    shellhost::config("greeting").ok_or_else(|| Error::failed("no greeting"))
}

fn crash((): ()) -> Result<String> {
    panic!("on purpose")
}

fn folders((): ()) -> Result<Value> {
    Ok(json!({"workspace": shellhost::workspace(), "tmp": shellhost::temp_dir()}))
}

fn progress((): ()) -> Result<&'static str> {
    shellhost::progress(1.0, 3.0, "\"één\"");
    shellhost::progress(2.5, 0.0, "");
    shellhost::progress(f64::NAN, f64::INFINITY, "unknown");
    Ok("done")
}

#[derive(Deserialize, JsonSchema)]
struct Image {
    command: String,
    caption: Option<String>,
}

fn image(args: Image) -> Result<Option<String>> {
    let output = Start::command(args.command).run()?;
    shellhost::attach_image("image/png", &output.stdout);
    match output.status {
        Status::Completed => Ok(args.caption),
        _ => Err(Error::failed("it failed")),
    }
}

#[derive(Serialize, JsonSchema)]
struct Size {
    /// In pixels.
    width: u32,
}

fn chart((): ()) -> Result<Size> {
    shellhost::attach_image("image/gif", "GIF89a");
    shellhost::attach_image("image/png", "PNG");
    Ok(Size { width: 3 })
}

fn tell_time((): ()) -> Result<Value> {
    let (began, pause) = (clock::Instant::now(), Duration::from_millis(20));
    clock::sleep(pause);
    assert!(began.elapsed() >= pause, "it woke early");
    let mark = 'é';
    println!("tick {mark}");
    let now = clock::now().duration_since(UNIX_EPOCH);
    Ok(json!({"now": now.map_err(Error::failed)?.as_millis()}))
}
