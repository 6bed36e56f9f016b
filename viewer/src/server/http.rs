//! The little of HTTP/1.1 that a page's own requests need. An asynchronous server would bring a runtime that no run
//! has any use for.

use std::io::{self, BufRead, Read, Write};

const HEAD_LIMIT: u64 = 64 << 10;
const MOST_HEADERS: usize = 100;

const HEADERS: &str = "\
content-security-policy: default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'\r\n\
referrer-policy: same-origin\r\n\
x-content-type-options: nosniff\r\n\
cross-origin-resource-policy: same-origin\r\n\
cache-control: no-store\r\n";

/// All of a request but its body.
pub(super) struct Head {
    pub method: String,
    /// Without its query.
    pub path: String,
    pub host: Option<String>,
    pub origin: Option<String>,
    /// That of its body, unless it does not say.
    pub length: Option<u64>,
    /// Whether the connection ends with the answer.
    pub is_last: bool,
}

impl Head {
    /// `None` at the connection's end, and for what is not HTTP.
    pub fn read(stream: &mut impl BufRead) -> Option<Self> {
        let (mut bytes, mut stream) = (Vec::new(), stream.take(HEAD_LIMIT));
        while !bytes.ends_with(b"\n\r\n") && !bytes.ends_with(b"\n\n") {
            stream.read_until(b'\n', &mut bytes).ok().filter(|&read| read > 0)?;
        }
        let mut headers = [httparse::EMPTY_HEADER; MOST_HEADERS];
        let mut request = httparse::Request::new(&mut headers);
        request.parse(&bytes).ok().filter(httparse::Status::is_complete)?;
        let header = |name: &str| {
            let found = request.headers.iter().find(|header| header.name.eq_ignore_ascii_case(name));
            found.map(|header| String::from_utf8_lossy(header.value).into_owned())
        };
        let length = header("content-length").map_or(Some(0), |length| length.parse().ok());
        Some(Self {
            method: request.method?.into(),
            path: request.path?.split('?').next()?.into(),
            host: header("host"),
            origin: header("origin"),
            length: length.filter(|_| header("transfer-encoding").is_none()),
            is_last: request.version == Some(0)
                || header("connection").is_some_and(|it| it.eq_ignore_ascii_case("close")),
        })
    }
}

pub(super) struct Answer {
    status: &'static str,
    /// The header that says what or where its body is.
    header: String,
    body: Vec<u8>,
}

impl Answer {
    pub fn ok(kind: &str, body: impl Into<Vec<u8>>) -> Self {
        Self { status: "200 OK", header: format!("content-type: {kind}"), body: body.into() }
    }

    pub fn refusal(status: &'static str, reason: &str) -> Self {
        Self { status, ..Self::ok("text/plain; charset=utf-8", reason) }
    }

    pub fn redirection(path: String) -> Self {
        Self { status: "307 Temporary Redirect", header: format!("location: {path}"), body: Vec::new() }
    }

    pub fn write(&self, mut stream: impl Write, is_last: bool) -> io::Result<()> {
        let (Self { status, header, body }, closing) = (self, if is_last { "connection: close\r\n" } else { "" });
        let head = format!("HTTP/1.1 {status}\r\n{HEADERS}{closing}{header}\r\ncontent-length: {}\r\n\r\n", body.len());
        stream.write_all(head.as_bytes()).and_then(|()| stream.write_all(body))
    }
}
