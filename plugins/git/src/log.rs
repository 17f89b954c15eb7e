use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use shellhost::{Error, Result};

use crate::command::{field, is_false, text};
use crate::diff::{DEFAULT_MAX_BYTES, Diff, clip};
use crate::grant;
use crate::path;
use crate::repository::{Answer, Repository};

const FIELDS: usize = 7;
const MAX_SUBJECT: usize = 500;

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct LogArgs {
    /// Where to begin, or a range such as main..HEAD. Default HEAD.
    revision: String,
    /// Only commits that touch these files or folders, taken literally.
    paths: Vec<String>,
    /// Most commits. Default 20.
    #[schemars(range(min = 1, max = 200))]
    limit: Option<usize>,
    /// How many commits to skip, for the next page.
    #[schemars(range(max = 5000))]
    skip: usize,
    /// The folder to run in, if it is not the workspace. Paths in arguments and results start there.
    repository: String,
}

#[derive(Serialize)]
pub struct Log {
    commits: Vec<Commit>,
    /// There are older commits.
    more: bool,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct ShowArgs {
    /// Default HEAD.
    revision: String,
    /// Only the changes to these files or folders, taken literally.
    paths: Vec<String>,
    /// Return this file's content instead of the commit.
    file: String,
    /// Most bytes of patch text or content. Default 16384.
    #[schemars(range(max = 1048576))]
    max_bytes: Option<usize>,
    /// The folder to run in, if it is not the workspace. Paths in arguments and results start there.
    repository: String,
}

#[derive(Serialize)]
#[serde(untagged)]
pub enum Shown {
    Commit {
        #[serde(flatten)]
        commit: Commit,
        body: String,
        #[serde(flatten)]
        diff: Diff,
    },
    Text {
        content: String,
        #[serde(skip_serializing_if = "is_false")]
        truncated: bool,
    },
    Binary {
        binary: bool,
    },
}

#[derive(Serialize)]
pub struct Commit {
    hash: String,
    parents: Vec<String>,
    author: String,
    email: String,
    date: String,
    subject: String,
}

pub fn log(args: LogArgs) -> Result<Answer<Log>> {
    Repository::answer(&args.repository, |repository| commits(repository, &args))
}

fn commits(repository: &mut Repository, args: &LogArgs) -> Result<Log> {
    let limit = args.limit.unwrap_or(20);
    // Stopping git, instead of passing it a count, keeps every option in the grant.
    let wanted = (args.skip + limit + 1) * FIELDS;
    let selection = repository.select(&args.paths, &[&args.revision])?;
    let head = repository
        .git(&grant::log())
        .revision(&args.revision)?
        .paths(&selection.pathspecs)
        .read_until(|bytes| bytes.iter().filter(|byte| **byte == 0).count() >= wanted)?;
    repository.warn(&head.warning);
    repository.warn_of_untracked(&selection);
    // Git lists no commits for REVISION:PATH, and does not complain.
    if head.bytes.is_empty() && args.revision.contains(':') && !args.revision.contains("..") {
        return Err(no_commit(&args.revision, "paths"));
    }

    let mut rest = &head.bytes[..];
    let mut all = std::iter::from_fn(|| parse(&mut rest)).skip(args.skip);
    let commits: Vec<_> = all.by_ref().take(limit).map(|(commit, _)| commit).collect();
    if head.cut && commits.is_empty() {
        return Err(Error::failed(
            "the commits to skip are too many to read; set revision to the last hash that you have, and skip 1",
        ));
    }
    Ok(Log {
        commits,
        more: head.cut || all.next().is_some(),
    })
}

pub fn show(args: ShowArgs) -> Result<Answer<Shown>> {
    let max_bytes = args.max_bytes.unwrap_or(DEFAULT_MAX_BYTES);
    Repository::answer(&args.repository, |repository| match &args.file[..] {
        "" => commit(repository, &args, max_bytes),
        _ => content(repository, &args, max_bytes),
    })
}

fn commit(repository: &mut Repository, args: &ShowArgs, max_bytes: usize) -> Result<Shown> {
    let selection = repository.select(&args.paths, &[&args.revision])?;
    let head = repository
        .git(&grant::show())
        .revision(&args.revision)?
        .paths(&selection.pathspecs)
        .read()?;
    repository.warn(&head.warning);
    repository.warn_of_untracked(&selection);
    if args.revision.contains("..") {
        repository.warn("This is only the newest commit of the range; diff takes a whole range.");
    }

    let mut rest = &head.bytes[..];
    let (commit, mut body) = parse(&mut rest).ok_or_else(|| no_commit(&args.revision, "file"))?;
    if clip(&mut body, DEFAULT_MAX_BYTES) {
        repository.warn("The end of the commit's long body is left out.");
    }
    let diff = Diff::parse(repository, rest.trim_ascii_start(), head.cut, max_bytes);
    Ok(Shown::Commit { commit, body, diff })
}

fn no_commit(revision: &str, argument: &str) -> Error {
    Error::invalid(format!(
        "{revision:?} names no commit; a file's path goes in {argument:?}"
    ))
}

/// Returns git's name for a file at a revision.
fn object(repository: &mut Repository, revision: &str, file: &str) -> Result<String> {
    // A revision such as :2 is a stage of the index, and has no history.
    let commit = if revision.starts_with(':') {
        ""
    } else {
        revision
    };
    let wanted = repository.select(&[file.into()], &[commit])?.paths.concat();
    if !wanted.contains(char::REPLACEMENT_CHARACTER) {
        return Ok(format!("{revision}:{wanted}"));
    }
    // No request can carry a name that is not UTF-8, so the file is asked for by its hash.
    let head = repository.git(grant::TREE).revision(revision)?.read()?;
    let mut rest = &head.bytes[..];
    let entries = std::iter::from_fn(|| field(&mut rest).map(path::name));
    let hashes: Vec<String> = entries
        .filter_map(|entry| {
            let (columns, _) = entry.split_once('\t').filter(|(_, name)| *name == wanted)?;
            columns.rsplit(' ').next().map(Into::into)
        })
        .collect();
    match &hashes[..] {
        [hash] if !head.cut => Ok(hash.clone()),
        _ => Err(Error::invalid(format!(
            "{file:?} stands for a name that is not UTF-8, and no single file of {revision} was found to have it"
        ))),
    }
}

fn content(repository: &mut Repository, args: &ShowArgs, max_bytes: usize) -> Result<Shown> {
    let revision = match &args.revision[..] {
        "" => "HEAD",
        revision => revision,
    };
    let object = object(repository, revision, &args.file)?;
    let git = repository.git(grant::BLOB).paths(&[object]);
    let head = match git.read_until(|bytes| bytes.len() > max_bytes) {
        Err(Error::Failed(cause)) => Err(Error::Failed(format!(
            "{cause}\n\"file\" must be a file that {revision} has, not a folder or a submodule."
        ))),
        result => result,
    }?;
    if head.bytes.contains(&0) {
        return Ok(Shown::Binary { binary: true });
    }
    let mut content = text(&head.bytes);
    let truncated = clip(&mut content, max_bytes) || head.cut;
    Ok(Shown::Text { content, truncated })
}

/// Takes the next commit and its body.
fn parse(rest: &mut &[u8]) -> Option<(Commit, String)> {
    let mut next = || field(rest).map(text);
    let mut commit = Commit {
        hash: next()?,
        parents: next()?.split_whitespace().map(Into::into).collect(),
        author: next()?,
        email: next()?,
        date: next()?,
        subject: next()?,
    };
    clip(&mut commit.subject, MAX_SUBJECT);
    Some((commit, next()?.trim_end().into()))
}
