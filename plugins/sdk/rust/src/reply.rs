use base64::prelude::{BASE64_STANDARD, Engine};

use crate::{Error, Reply, Result, Stream};

impl Reply {
    /// Appends one stream of a reply in [`Format::Base64`](crate::Format::Base64) to `bytes`.
    pub fn decode(&self, stream: Stream, bytes: &mut Vec<u8>) -> Result<()> {
        let text = match stream {
            Stream::Stdout => &self.stdout,
            Stream::Stderr => &self.stderr,
            Stream::Unknown => return Err(Error::failed("a reply holds only stdout and stderr")),
        };
        BASE64_STANDARD
            .decode_vec(text, bytes)
            .map_err(Error::failed)
    }
}
