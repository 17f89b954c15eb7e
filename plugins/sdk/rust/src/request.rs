use crate::{Message, Start};

impl Start {
    /// Runs a line in the host's shell. Prefer [`Start::argv`] for words that come from a caller.
    pub fn command(line: impl Into<String>) -> Self {
        Self {
            command: line.into(),
            ..Self::default()
        }
    }

    /// Runs a program with no shell, so that no word needs quoting.
    pub fn argv(words: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self {
            argv: words.into_iter().map(Into::into).collect(),
            ..Self::default()
        }
    }
}

impl Message {
    /// Asks a shell for its next output.
    pub fn to(shell_id: impl Into<String>) -> Self {
        Self {
            shell_id: shell_id.into(),
            ..Self::default()
        }
    }
}
