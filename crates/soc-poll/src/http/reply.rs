//! A reply, whose body is read as it comes.

use std::io::{self, BufRead, BufReader, Read};

use flate2::read::MultiGzDecoder;
use serde::de::DeserializeOwned;
use ureq::http::{HeaderMap, Response};

use crate::progress::Reporter;
use crate::{Cause, Failure, Limits};

/// The headers of a reply.
pub(crate) struct Headers(HeaderMap);

impl Headers {
    pub(crate) fn get(&self, name: &str) -> Option<&str> {
        self.0.get(name)?.to_str().ok().map(str::trim)
    }
}

/// Reading it gives the body, unpacked. An error of that becomes its [`Failure`] again with `?`.
pub(crate) struct Reply<'a, 'r> {
    pub(crate) status: u16,
    pub(crate) headers: Headers,
    body: Box<dyn Read>,
    /// How many bytes the body may have, and how many it has had.
    limit: u64,
    length: u64,
    longest_line: u64,
    reporter: &'a Reporter<'r>,
}

impl<'a, 'r> Reply<'a, 'r> {
    pub(super) fn new(
        response: Response<ureq::Body>,
        limits: Limits,
        reporter: &'a Reporter<'r>,
    ) -> Self {
        let (head, body) = response.into_parts();
        let headers = Headers(head.headers);
        let is_packed =
            headers.get("Content-Encoding").is_some_and(|it| it.eq_ignore_ascii_case("gzip"));
        // Packed data can be endless and unpack to nothing.
        let body = body.into_with_config().limit(limits.download.saturating_add(1)).reader();
        Self {
            status: head.status.as_u16(),
            headers,
            body: if is_packed { Box::new(MultiGzDecoder::new(body)) } else { Box::new(body) },
            limit: limits.download,
            length: 0,
            longest_line: limits.page,
            reporter,
        }
    }

    /// Whether a cut would show: by a length, a last chunk, or gzip's own check.
    pub(crate) fn has_marked_end(&self) -> bool {
        let marks = ["Content-Length", "Transfer-Encoding", "Content-Encoding"];
        marks.iter().any(|name| self.headers.get(name).is_some())
    }

    /// Calls `each` with every line that is not blank, as JSON.
    pub(crate) fn json_lines<T: DeserializeOwned>(
        self,
        mut each: impl FnMut(T) -> Result<(), Failure>,
    ) -> Result<(), Failure> {
        let (longest, mut line) = (self.longest_line, Vec::new());
        let mut body = BufReader::with_capacity(1 << 16, self);
        while body.by_ref().take(longest + 1).read_until(b'\n', &mut line)? > 0 {
            if line.len() as u64 > longest {
                return Err(Failure::too_large(longest));
            }
            if !line.trim_ascii().is_empty() {
                each(parse(&line)?)?;
            }
            line.clear();
        }
        Ok(())
    }

    /// The whole body, which may be as long as a page.
    pub(crate) fn page(&mut self) -> Result<Vec<u8>, Failure> {
        self.limit = self.longest_line;
        let mut body = Vec::new();
        self.read_to_end(&mut body)?;
        Ok(body)
    }

    /// As much of a refusal's body as can say why.
    pub(super) fn start(&mut self) -> Vec<u8> {
        let mut body = Vec::new();
        // The status says enough if the body breaks off.
        let _ = self.take(64 << 10).read_to_end(&mut body);
        body
    }

    fn read_some(&mut self, buffer: &mut [u8]) -> Result<usize, Failure> {
        let count = self.body.read(buffer).map_err(|error| {
            let failure = Failure::of_transport(&error.into());
            let is_known = failure.cause == Cause::TooLarge;
            if is_known { failure } else { Failure::cut_short() }
        })?;
        self.length += count as u64;
        // guard: service_reply_size
        if self.length > self.limit {
            return Err(Failure::too_large(self.limit));
        }
        self.reporter.note(|progress| progress.bytes += count as u64);
        self.reporter.report().map(|()| count)
    }
}

impl Read for Reply<'_, '_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.read_some(buffer).map_err(io::Error::other)
    }
}

/// serde's own message is not passed on, as it quotes the reply.
pub(crate) fn parse<T: DeserializeOwned>(body: &[u8]) -> Result<T, Failure> {
    let body = body.strip_prefix(b"\xef\xbb\xbf").unwrap_or(body);
    serde_json::from_slice(body).map_err(|error| match body.trim_ascii_start().first() {
        None => Failure::bad_reply("is empty").retried(),
        Some(b'<') => Failure::bad_reply("is a web page, such as a login or a proxy's notice"),
        _ if error.is_eof() => Failure::cut_short(),
        _ => Failure::bad_reply("is not what this type of service sends"),
    })
}
