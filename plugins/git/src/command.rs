//! Runs git so that a caller's words stay data and the output stays bounded.

use shellhost::{
    Error, Format, Message, Options, Overflow, Refusal, Reply, Result, Start, Status, Stream,
};

use crate::grant::MEND;

/// The most that is read of one command's output.
const MAX_READ: usize = 8 << 20;

pub struct Git(Start);

/// The beginning of git's output.
pub struct Head {
    pub bytes: Vec<u8>,
    /// Whether git had more to say.
    pub cut: bool,
    /// What git said on stderr without failing, as of a folder that it could not read.
    pub warning: String,
}

impl Git {
    pub fn new(repository: &str, fixed_words: &str) -> Self {
        let words = ["git"].into_iter().chain(fixed_words.split(' '));
        Self(Start {
            cwd: repository.into(),
            ..Start::argv(words)
        })
    }

    pub fn revision(mut self, revision: &str) -> Result<Self> {
        // git diff looks for --no-index even past --end-of-options, and a bare -- would begin the
        // paths. With a suffix that names the same commit, neither can be mistaken.
        let suffix = if revision.starts_with('-') { "~0" } else { "" };
        if !revision.is_empty() {
            self.0.argv.push(format!("{}{suffix}", inside(revision)?));
        }
        Ok(self)
    }

    pub fn paths(mut self, pathspecs: &[String]) -> Self {
        self.0.argv.push("--".into());
        self.0.argv.extend_from_slice(pathspecs);
        self
    }

    pub fn read(self) -> Result<Head> {
        self.read_until(|_| false)
    }

    /// Stops git once `enough` is true of its output so far.
    pub fn read_until(mut self, enough: impl Fn(&[u8]) -> bool) -> Result<Head> {
        match self.run(&enough) {
            // An unconfined shell has no TMPDIR. With an empty one, Git LFS uses its usual folder.
            Err(Error::Failed(cause)) if cause.contains("lfs.storage") => {
                self.0.env.insert("TMPDIR".into(), String::new());
                self.run(&enough)
            }
            result => result,
        }
    }

    fn run(&self, enough: &impl Fn(&[u8]) -> bool) -> Result<Head> {
        let options = Options {
            max_output: 1 << 20,
            overflow: Overflow::Keep,
            format: Format::Base64,
            ..Options::default()
        };
        // Most commands end within this first wait. Later calls return on any output.
        let mut reply = Start {
            options: Options {
                timeout: Some(100),
                ..options.clone()
            },
            ..self.0.clone()
        }
        .send()
        .map_err(with_mend)?;
        let next = Message {
            options,
            ..Message::to(&reply.shell_id)
        };
        let (mut bytes, mut stderr) = (Vec::new(), Vec::new());
        let cut = loop {
            if !reply.omitted.is_empty() {
                // The host dropped the middle of a flood; what came before is sound.
                break true;
            }
            reply.decode(Stream::Stdout, &mut bytes)?;
            reply.decode(Stream::Stderr, &mut stderr)?;
            if reply.completed && !reply.more {
                match reply.status {
                    Status::Completed => break false,
                    _ => return Err(complaint(&stderr)),
                }
            }
            if bytes.len() + stderr.len() >= MAX_READ || enough(&bytes) {
                break true;
            }
            if reply.call_expiring && !reply.completed {
                stop(&reply)?;
                return Err(Error::failed(
                    "git took too long; narrow the request, or raise maxWait",
                ));
            }
            reply = next.send()?;
        };
        stop(&reply)?;
        Ok(Head {
            bytes,
            cut,
            warning: excerpt(&stderr),
        })
    }
}

fn stop(shell: &Reply) -> Result<()> {
    if !shell.completed {
        Message {
            terminate: true,
            ..Message::to(&shell.shell_id)
        }
        .send()?;
    }
    Ok(())
}

/// Given a path outside the repository, git diff would compare any two files.
fn inside(word: &str) -> Result<&str> {
    if word.starts_with('/') || word.split('/').any(|part| part == "..") {
        return Err(Error::invalid(format!(
            "{word:?} must be relative to the repository, with no \"..\" in it"
        )));
    }
    Ok(word)
}

/// The grant in shellhost.yaml allows every command of this plugin, so a refusal means that the entry has another.
fn with_mend(error: Error) -> Error {
    match error {
        Error::Refused(mut refusal)
            if refusal.code == Refusal::DENIED && !refusal.message.contains("may not use cwd") =>
        {
            refusal.message +=
                &format!("\nThe grant is not the one that this plugin needs. {MEND}");
            Error::Refused(refusal)
        }
        _ => error,
    }
}

fn complaint(stderr: &[u8]) -> Error {
    let stderr = excerpt(stderr);
    // Outside a repository, git diff blames its options and prints its usage.
    if stderr.contains("git diff --no-index") || stderr.contains("not a git repository (or any") {
        return Error::failed("not a git repository; name one with the repository argument");
    }
    Error::failed(format!("git failed: {stderr}"))
}

/// Keeps both ends of a long message, since git's reason for failing comes after its warnings.
fn excerpt(stderr: &[u8]) -> String {
    const END: usize = 1000;
    match stderr.trim_ascii() {
        all if all.len() <= 2 * END => text(all),
        all => format!("{} … {}", text(&all[..END]), text(&all[all.len() - END..])),
    }
}

pub fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into()
}

/// Takes the next NUL-terminated field, unless it is unfinished.
pub fn field<'a>(bytes: &mut &'a [u8]) -> Option<&'a [u8]> {
    let end = bytes.iter().position(|byte| *byte == 0)?;
    let field = &bytes[..end];
    *bytes = &bytes[end + 1..];
    Some(field)
}

/// The word for one of git's status letters.
pub fn change(letter: u8) -> &'static str {
    match letter {
        b'A' => "added",
        b'C' => "copied",
        b'D' => "deleted",
        b'R' => "renamed",
        b'T' => "typeChanged",
        b'U' => "conflicted",
        _ => "modified",
    }
}

pub fn is_false(flag: &bool) -> bool {
    !flag
}
