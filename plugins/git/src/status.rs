use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use shellhost::Result;

use crate::command::{change, field, is_false, text};
use crate::grant;
use crate::repository::{Answer, Repository};

/// The most entries of each list.
const MAX_ENTRIES: usize = 200;

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Args {
    /// Only these files or folders, taken literally.
    paths: Vec<String>,
    /// The folder to run in, if it is not the workspace. Paths in arguments and results start there.
    repository: String,
}

#[derive(Default, Serialize)]
pub struct Status {
    /// Absent when HEAD is detached.
    #[serde(skip_serializing_if = "Option::is_none")]
    branch: Option<String>,
    /// Absent before the first commit.
    #[serde(skip_serializing_if = "Option::is_none")]
    commit: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    upstream: Option<Upstream>,
    staged: Vec<Change>,
    unstaged: Vec<Change>,
    conflicted: Vec<String>,
    untracked: Vec<String>,
    #[serde(skip_serializing_if = "is_false")]
    truncated: bool,
}

#[derive(Default, Serialize)]
struct Upstream {
    name: String,
    /// The counts are absent if the upstream branch is gone.
    #[serde(skip_serializing_if = "Option::is_none")]
    ahead: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    behind: Option<u64>,
}

#[derive(Serialize)]
struct Change {
    path: String,
    change: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    from: Option<String>,
}

pub fn status(args: Args) -> Result<Answer<Status>> {
    Repository::answer(&args.repository, |repository| read(repository, &args))
}

fn read(repository: &mut Repository, args: &Args) -> Result<Status> {
    let selection = repository.select(&args.paths, &[])?;
    let git = repository.git(&grant::status());
    let head = git.paths(&selection.pathspecs).read()?;
    repository.warn(&head.warning);

    let mut status = Status::default();
    let mut rest = &head.bytes[..];
    while let Some(record) = field(&mut rest) {
        // The path comes last and may contain spaces, so count the columns before it.
        let after = |columns: usize| {
            let path = record
                .splitn(columns + 1, |byte| *byte == b' ')
                .nth(columns);
            repository.shown(path.unwrap_or_default())
        };
        match *record {
            [b'#', ..] => status.add_header(&text(record)),
            [b'1', _, x, y, ..] => status.add_change(x, y, after(8), None),
            [b'2', _, x, y, ..] => {
                let from = field(&mut rest).map(|from| repository.shown(from));
                status.add_change(x, y, after(9), from);
            }
            [b'u', ..] => status.conflicted.push(after(10)),
            [b'?', ..] => status.untracked.push(after(1)),
            _ => {}
        }
    }
    if status.untracked.is_empty() && !selection.untracked.is_empty() {
        repository.warn(&format!("git ignores {:?}.", selection.untracked));
    }
    status.truncated = head.cut
        | cap(&mut status.staged)
        | cap(&mut status.unstaged)
        | cap(&mut status.conflicted)
        | cap(&mut status.untracked);
    Ok(status)
}

impl Status {
    fn add_header(&mut self, header: &str) {
        match header.split(' ').collect::<Vec<_>>()[1..] {
            ["branch.oid", commit] if commit != "(initial)" => self.commit = Some(commit.into()),
            ["branch.head", branch] if branch != "(detached)" => self.branch = Some(branch.into()),
            ["branch.upstream", name] => self.upstream.get_or_insert_default().name = name.into(),
            ["branch.ab", ahead, behind] => {
                let upstream = self.upstream.get_or_insert_default();
                upstream.ahead = ahead.parse().ok();
                upstream.behind = behind.trim_start_matches('-').parse().ok();
            }
            _ => {}
        }
    }

    fn add_change(&mut self, staged: u8, unstaged: u8, path: String, from: Option<String>) {
        for (letter, list) in [(staged, &mut self.staged), (unstaged, &mut self.unstaged)] {
            if letter != b'.' {
                let from = from.clone().filter(|_| matches!(letter, b'R' | b'C'));
                list.push(Change {
                    path: path.clone(),
                    change: change(letter),
                    from,
                });
            }
        }
    }
}

/// Reports whether it cut the list.
fn cap<T>(list: &mut Vec<T>) -> bool {
    let long = list.len() > MAX_ENTRIES;
    list.truncate(MAX_ENTRIES);
    long
}
