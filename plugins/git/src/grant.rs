//! The commands that the plugin runs, word for word as shellhost.yaml allows them.
//!
//! Every option is fixed and ends with `--end-of-options` or `--`, so that the grant can spell the
//! options out and leave its `*` for revisions and paths alone.

pub const PLACE: &str = "rev-parse --is-inside-work-tree --show-prefix";
pub const TRACKED: &str = "ls-files --cached --full-name -z";
pub const UNTRACKED: &str = "ls-files --others --full-name -z";
pub const TREE: &str = "ls-tree -r --full-tree -z --end-of-options";
pub const BLOB: &str = "cat-file blob";
pub const LAST_CHANGE: &str = "rev-list -1 --all --full-history --end-of-options";

pub const MEND: &str = "Ask the user to run `shellhost update git`, or, if they wrote its entry themselves, `shellhost remove git` and `shellhost add git`.";

/// Git LFS stores each file that it hashes, and the repository is read-only.
const LFS: &str = "--config-env=lfs.storage=TMPDIR";
const FORMAT: &str = "--format=%H%x00%P%x00%aN%x00%aE%x00%aI%x00%s%x00%b";
/// Asks for names, counts and patches at once, as git prints them with no configuration.
const PATCH: &str = "--no-ext-diff --no-textconv --no-color --no-prefix --no-relative \
    --submodule=short --ignore-submodules=untracked --diff-algorithm=myers --indent-heuristic \
    --inter-hunk-context=0 -U3 -O/dev/null -M -l1000 --raw --numstat -z";

pub fn status() -> String {
    format!(
        "{LFS} --no-optional-locks -c status.showUntrackedFiles=normal \
         -c status.renames=true -c status.renameLimit=1000 -c diff.orderFile=/dev/null \
         status --porcelain=v2 --branch --ignore-submodules=none -z"
    )
}

pub fn diff(mode: &str) -> String {
    format!("{LFS} diff {PATCH} {mode}")
}

pub fn log() -> String {
    log_with("-z")
}

/// Unlike git show, this peels tags, diffs a merge, and keeps a commit that touches none of the paths.
pub fn show() -> String {
    log_with(&format!("-1 --first-parent --sparse --root {PATCH}"))
}

fn log_with(options: &str) -> String {
    format!(
        "-c mailmap.file= -c mailmap.blob= log --no-follow --no-show-signature --encoding=UTF-8 \
         {FORMAT} {options} --end-of-options"
    )
}
