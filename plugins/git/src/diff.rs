use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use shellhost::{Error, Result};

use crate::command::{change, field, is_false, text};
use crate::grant;
use crate::patch::patches;
use crate::repository::{Answer, Repository};

pub const DEFAULT_MAX_BYTES: usize = 16 << 10;
const MAX_FILES: usize = 200;

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Args {
    /// Compare the index, not the work tree.
    staged: bool,
    /// The old revision, or a range such as main...HEAD.
    from: String,
    /// The new revision.
    to: String,
    /// Only these files or folders, taken literally.
    paths: Vec<String>,
    /// Most bytes of patch text, shared among the files. Default 16384; 0 lists the files alone.
    #[schemars(range(max = 1048576))]
    max_bytes: Option<usize>,
    /// The folder to run in, if it is not the workspace. Paths in arguments and results start there.
    repository: String,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Diff {
    files: Vec<File>,
    /// Set if not all files are listed.
    #[serde(skip_serializing_if = "Option::is_none")]
    total_files: Option<usize>,
    /// Something is left out: files, or part of a patch.
    #[serde(skip_serializing_if = "is_false")]
    truncated: bool,
}

#[derive(Default, Serialize)]
struct File {
    path: String,
    change: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    from: Option<String>,
    /// The old and new modes, if they differ.
    #[serde(skip_serializing_if = "Option::is_none")]
    mode: Option<String>,
    additions: u64,
    deletions: u64,
    #[serde(skip_serializing_if = "is_false")]
    binary: bool,
    #[serde(skip_serializing_if = "String::is_empty")]
    patch: String,
    #[serde(skip_serializing_if = "is_false")]
    truncated: bool,
    /// What follows `diff --git` above its patch.
    #[serde(skip)]
    header: Vec<u8>,
    /// Its path as git printed it.
    #[serde(skip)]
    name: Vec<u8>,
    #[serde(skip)]
    counted: bool,
}

pub fn diff(args: Args) -> Result<Answer<Diff>> {
    if !args.to.is_empty() && (args.from.is_empty() || args.staged) {
        return Err(Error::invalid(
            "\"to\" needs \"from\", and does not go with \"staged\"",
        ));
    }
    let mode = match (args.staged, args.from.is_empty()) {
        (true, _) => "--cached --end-of-options",
        (false, false) => "--end-of-options",
        // A conflict would otherwise come as a combined diff, amid the names.
        (false, true) => "--ours",
    };
    Repository::answer(&args.repository, |repository| {
        let selection = repository.select(&args.paths, &[&args.from, &args.to])?;
        let head = repository
            .git(&grant::diff(mode))
            .revision(&args.from)?
            .revision(&args.to)?
            .paths(&selection.pathspecs)
            .read()?;
        repository.warn(&head.warning);
        repository.warn_of_untracked(&selection);
        let max_bytes = args.max_bytes.unwrap_or(DEFAULT_MAX_BYTES);
        Ok(Diff::parse(repository, &head.bytes, head.cut, max_bytes))
    })
}

impl Diff {
    /// Reads a raw record for each file, a count for each, a NUL, and the patches.
    pub fn parse(repository: &Repository, mut rest: &[u8], cut: bool, max_bytes: usize) -> Self {
        let mut files = Vec::new();
        while rest.starts_with(b":")
            && let Some(file) = File::parse(repository, &mut rest)
        {
            files.push(file);
        }
        add_counts(&mut files, &mut rest);
        // A conflicted file has a second record, for its changes.
        files.dedup_by(|second, first| {
            let same = first.change == "conflicted" && first.name == second.name;
            if same {
                (first.additions, first.deletions) = (second.additions, second.deletions);
                first.binary = second.binary;
            }
            same
        });

        let all_counted = rest.starts_with(b"\0");
        let (patches, last) = patches(rest.strip_prefix(b"\0").unwrap_or_default());
        // With diff.autoRefreshIndex off, a file that was only touched has a raw record and no patch.
        files.retain(|file| {
            file.change != "modified"
                || patches.contains_key(&file.header)
                || cut && (file.counted || !all_counted)
        });

        let total_files = (files.len() > MAX_FILES).then_some(files.len());
        files.truncate(MAX_FILES);
        for file in &mut files {
            let patch = patches.get(&file.header);
            file.patch = patch.map(|patch| text(patch)).unwrap_or_default();
            file.truncated = cut && (patch.is_none() || file.header == last);
        }
        share(&mut files, max_bytes);
        let truncated = cut || total_files.is_some() || files.iter().any(|file| file.truncated);
        Self {
            files,
            total_files,
            truncated,
        }
    }
}

impl File {
    fn parse(repository: &Repository, rest: &mut &[u8]) -> Option<Self> {
        let record = text(field(rest)?);
        let [old_mode, new_mode, _, _, status] = record[1..].split(' ').collect::<Vec<_>>()[..]
        else {
            return None;
        };
        let letter = status.bytes().next()?;
        let old = field(rest)?;
        let new = if matches!(letter, b'R' | b'C') {
            field(rest)?
        } else {
            old
        };
        Some(Self {
            path: repository.shown(new),
            name: new.into(),
            change: change(letter),
            from: (old != new).then(|| repository.shown(old)),
            mode: (old_mode != new_mode && !b"ADU".contains(&letter))
                .then(|| format!("{old_mode} -> {new_mode}")),
            header: [old, b" ", new].concat(),
            ..Self::default()
        })
    }
}

fn add_counts(files: &mut [File], rest: &mut &[u8]) {
    let mut files = files.iter_mut();
    while !rest.starts_with(b"\0")
        && let Some(record) = field(rest)
    {
        let columns: Vec<_> = record.splitn(3, |byte| *byte == b'\t').collect();
        let [additions, deletions, name] = columns[..] else {
            continue;
        };
        // A rename's old and new names follow as fields of their own.
        let name = match name {
            b"" => field(rest).and_then(|_| field(rest)).unwrap_or_default(),
            name => name,
        };
        // A file that was only touched may have a raw record and no count.
        if let Some(file) = files.find(|file| file.name == name) {
            file.counted = true;
            file.binary = additions == b"-";
            file.additions = text(additions).parse().unwrap_or(0);
            file.deletions = text(deletions).parse().unwrap_or(0);
        }
    }
}

/// Gives each patch an equal share and passes on what the small ones leave, so that a lock file
/// cannot crowd out the change that matters.
fn share(files: &mut [File], mut budget: usize) {
    let mut by_size: Vec<_> = files.iter_mut().collect();
    by_size.sort_by_key(|file| file.patch.len());
    let count = by_size.len();
    for (done, file) in by_size.into_iter().enumerate() {
        file.truncated |= clip(&mut file.patch, budget / (count - done));
        budget -= file.patch.len();
    }
}

/// Cuts text to at most `max` bytes, at the end of a line if it can, and reports whether it did.
pub fn clip(text: &mut String, max: usize) -> bool {
    if text.len() <= max {
        return false;
    }
    let end = text.floor_char_boundary(max);
    text.truncate(text[..end].rfind('\n').map_or(end, |newline| newline + 1));
    true
}
