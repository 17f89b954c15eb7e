//! Finds where a call stands in its repository, and what the caller's paths name there.

use serde::Serialize;
use shellhost::{Error, Result};

use crate::command::{Git, field};
use crate::grant;
use crate::path;

pub struct Repository {
    /// Where git runs, relative to the workspace.
    cwd: String,
    /// The same folder, relative to the top of the repository.
    prefix: String,
    has_work_tree: bool,
    warnings: Vec<String>,
}

/// A tool's result, with what the caller must know to read it rightly.
#[derive(Serialize)]
pub struct Answer<T> {
    #[serde(flatten)]
    result: T,
    #[serde(skip_serializing_if = "String::is_empty")]
    warning: String,
}

/// The files and folders that a caller named.
#[derive(Default)]
pub struct Selection {
    pub pathspecs: Vec<String>,
    /// Each one's path from the top.
    pub paths: Vec<String>,
    /// Those that contain only untracked or ignored files, as the caller wrote them.
    pub untracked: Vec<String>,
}

impl Repository {
    /// Runs a tool in the repository that contains the folder `cwd`.
    pub fn answer<T>(cwd: &str, tool: impl FnOnce(&mut Self) -> Result<T>) -> Result<Answer<T>> {
        let mut repository = Self::open(cwd)?;
        let result = tool(&mut repository)?;
        Ok(Answer {
            result,
            warning: repository.warnings.join("\n"),
        })
    }

    fn open(cwd: &str) -> Result<Self> {
        let head = Git::new(cwd, grant::PLACE).read()?;
        let lines = path::name(&head.bytes);
        let (inside, prefix) = lines.split_once('\n').unwrap_or_default();
        Ok(Self {
            cwd: cwd.into(),
            prefix: prefix.strip_suffix('\n').unwrap_or(prefix).into(),
            has_work_tree: inside == "true",
            warnings: Vec::new(),
        })
    }

    pub fn git(&self, fixed_words: &str) -> Git {
        Git::new(&self.cwd, fixed_words)
    }

    pub fn warn(&mut self, warning: &str) {
        if !warning.is_empty() {
            self.warnings.push(warning.into());
        }
    }

    /// Explains why a diff or a history has nothing about some of the paths.
    pub fn warn_of_untracked(&mut self, selection: &Selection) {
        if !selection.untracked.is_empty() {
            self.warn(&format!(
                "git does not track {:?}; only tracked files have changes and commits.",
                selection.untracked
            ));
        }
    }

    /// Turns a path that git printed into one for the caller.
    pub fn shown(&self, path: &[u8]) -> String {
        path::relative(&self.prefix, &path::name(path))
    }

    /// Resolves paths. Git would answer one that names nothing with silence, so that is an error.
    pub fn select(&mut self, paths: &[String], revisions: &[&str]) -> Result<Selection> {
        let mut selection = Selection::default();
        let readings = paths
            .iter()
            .map(|given| self.readings(given))
            .collect::<Result<Vec<_>>>()?;
        // Most paths are tracked files, and one command settles all of those.
        let likeliest = readings.iter().flat_map(|all| path::pathspecs(&all[0]));
        let tracked = self.tracked(likeliest.collect())?;
        for (given, readings) in paths.iter().zip(&readings) {
            let first = &readings[0];
            let found = if first.is_empty() || tracked.iter().any(|f| path::within(first, f)) {
                first
            } else {
                self.search(given, readings, revisions, &mut selection)?
            };
            if found != first && !path::within(&self.prefix, found) {
                let taken = path::relative(&self.prefix, found);
                self.warn(&format!("{given:?} is not here, so {taken:?} was taken."));
            }
            selection.pathspecs.extend(path::pathspecs(found));
            selection.paths.push(found.clone());
        }
        Ok(selection)
    }

    /// Returns what a path may mean, from the top. The first reading is that of the paths in
    /// results. Callers also write a path from the workspace, or from the top.
    fn readings(&self, given: &str) -> Result<Vec<String>> {
        let Some(first) = path::join(&self.prefix, given) else {
            return Err(Error::invalid(format!(
                "{given:?} must be relative to the repository's folder, and stay inside the repository"
            )));
        };
        let mut readings = vec![first];
        if path::within(&self.cwd, given) {
            readings.extend(path::join(&self.prefix, &path::relative(&self.cwd, given)));
        }
        if !matches!(given.split('/').next(), Some("." | "..")) {
            readings.extend(path::join("", given));
        }
        readings.dedup();
        Ok(readings)
    }

    fn tracked(&self, pathspecs: Vec<String>) -> Result<Vec<String>> {
        if pathspecs.is_empty() {
            return Ok(Vec::new());
        }
        let head = self.git(grant::TRACKED).paths(&pathspecs).read()?;
        let mut rest = &head.bytes[..];
        Ok(std::iter::from_fn(|| field(&mut rest).map(path::name)).collect())
    }

    /// Returns the first reading that is in the index, the work tree or a commit.
    fn search<'a>(
        &self,
        given: &str,
        readings: &'a [String],
        revisions: &[&str],
        selection: &mut Selection,
    ) -> Result<&'a String> {
        for reading in readings {
            let pathspecs = path::pathspecs(reading);
            let finds = |git: Git| -> Result<bool> {
                let head = git.paths(&pathspecs).read_until(|b| !b.is_empty())?;
                Ok(!head.bytes.is_empty())
            };
            if finds(self.git(grant::TRACKED))? {
                return Ok(reading);
            }
            if self.has_work_tree && finds(self.git(grant::UNTRACKED))? {
                selection.untracked.push(given.into());
                return Ok(reading);
            }
            let mut history = self.git(grant::LAST_CHANGE);
            for end in revisions.iter().flat_map(|revision| ends(revision)) {
                history = history.revision(end)?;
            }
            if finds(history)? {
                return Ok(reading);
            }
        }
        let mend = if given.contains(['*', '?', '[', '{']) || given.starts_with(':') {
            "Paths are literal, so name a file or a folder, not a pattern."
        } else {
            "Write it as status and diff do. For a file in a submodule, set repository to the submodule's folder."
        };
        Err(Error::invalid(format!(
            "no file is at {given:?}, in the work tree or in any commit. {mend}"
        )))
    }
}

/// Returns the commits that bound a range, since the range itself hides those that made a file.
fn ends(revision: &str) -> Vec<&str> {
    // Dots after a colon or a brace are part of a path or of a message to look for.
    if revision.contains(':') || revision.contains("^{/") {
        return vec![revision];
    }
    let range = revision.trim_start_matches('^');
    let range = range.split("^!").flat_map(|r| r.split("^-")).next();
    let ends = range.into_iter().flat_map(|range| range.split(".."));
    ends.map(|end| end.trim_start_matches('.')).collect()
}
