use std::fmt;

use serde::{Deserialize, Serialize};

use crate::Range;

/// The result of a host function or of a tool.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A request that was not carried out. A command that ran and failed is no refusal.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Refusal {
    /// What is wrong and what to do about it.
    #[serde(rename = "error")]
    pub message: String,
    /// One of the constants of this type, or a code that a later host has added.
    pub code: String,
    /// The shell concerned, if there is one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub shell_id: Option<String>,
    /// With [`APPROVAL_NEEDED`](Self::APPROVAL_NEEDED), names the question to `shellhost approve`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub approval_id: Option<String>,
}

/// Why a call failed. Returned from a tool, it becomes a result with `isError`.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Error {
    /// The host, or the tool itself, refused a request.
    Refused(Refusal),
    /// The tool call used up its `maxWait`. The shell runs on: pass its id to
    /// [`resume`](crate::resume) in a later call.
    Unfinished {
        /// The shell to resume from.
        shell_id: String,
    },
    /// The host no longer retains all of a command's output.
    OutputLost {
        /// The shell that wrote it.
        shell_id: String,
        /// The first range that is missing.
        range: Range,
    },
    /// Anything else.
    Failed(String),
}

impl Error {
    /// Refuses a tool's arguments. The message should name the argument and the mend.
    pub fn invalid(message: impl fmt::Display) -> Self {
        Self::Refused(Refusal {
            message: message.to_string(),
            code: Refusal::INVALID.into(),
            shell_id: None,
            approval_id: None,
        })
    }

    /// Wraps any message or error, as in `.map_err(Error::failed)`.
    pub fn failed(message: impl fmt::Display) -> Self {
        Self::Failed(message.to_string())
    }

    /// The `code` that the caller of a tool sees.
    pub fn code(&self) -> &str {
        match self {
            Self::Refused(refusal) => &refusal.code,
            Self::Unfinished { .. } => "unfinished",
            Self::OutputLost { .. } => "output_lost",
            Self::Failed(_) => "failed",
        }
    }

    /// The shell concerned, if there is one.
    pub fn shell_id(&self) -> Option<&str> {
        match self {
            Self::Refused(refusal) => refusal.shell_id.as_deref(),
            Self::Unfinished { shell_id } | Self::OutputLost { shell_id, .. } => Some(shell_id),
            Self::Failed(_) => None,
        }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Refused(Refusal { message, .. }) | Self::Failed(message) => f.write_str(message),
            Self::Unfinished { shell_id } => write!(
                f,
                "the command outlasted this call and still runs as shell {shell_id}"
            ),
            Self::OutputLost { range, .. } => write!(
                f,
                "{} bytes of the command's output were lost; \
                 have it print less, or raise limits.outputPerStream",
                range.bytes
            ),
        }
    }
}

impl std::error::Error for Error {}

impl From<Error> for Refusal {
    fn from(error: Error) -> Self {
        match error {
            Error::Refused(refusal) => refusal,
            _ => Self {
                message: error.to_string(),
                code: error.code().into(),
                shell_id: error.shell_id().map(Into::into),
                approval_id: None,
            },
        }
    }
}
