//! Serves the page and its requests, on threads that no run waits for.

mod guard;
mod http;

use std::io::{self, BufReader, Read};
use std::net::{TcpListener, TcpStream};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::thread;
use std::time::Duration;

use include_dir::{Dir, include_dir};
use serde_json::json;
use simbraid_engine::{Error, Result};

use crate::api::{Reply, Viewer};
use guard::Guard;
use http::{Answer, Head};

static PAGE: Dir = include_dir!("$CARGO_MANIFEST_DIR/web");

/// The largest pipeline file twice over, as a request to save it has it.
const BODY_LIMIT: u64 = 40 << 20;
/// A browser opens six.
const MOST_CONNECTIONS: usize = 128;
/// A connection that is silent or stuck for this long is closed.
const PATIENCE: Duration = Duration::from_secs(30);
/// Checking a pipeline compiles its scripts, which may be deep.
const STACK_SIZE: usize = 32 << 20;

struct Server {
    viewer: Arc<Viewer>,
    guard: Guard,
}

/// Serves a viewer until the process ends, and gives its address. Port 0 stands for any free one.
pub fn serve(viewer: Arc<Viewer>, host: &str, port: u16) -> Result<String> {
    let refused = |error| {
        Error::new(format!("the viewer cannot listen on `{host}`, port {port}: {error}"))
            .help("leave `--port` out for any free one; `--host` takes an address of this machine")
    };
    let (listener, guard) = (TcpListener::bind((host, port)).map_err(refused)?, Guard::new(host)?);
    let address = guard.address(listener.local_addr().map_err(refused)?.port());
    let server = Arc::new(Server { viewer, guard });
    thread::Builder::new().name("viewer".into()).spawn(move || accept(&listener, &server)).map_err(refused)?;
    Ok(address)
}

fn accept(listener: &TcpListener, server: &Arc<Server>) {
    for stream in listener.incoming() {
        match stream {
            // Each connection's thread holds the server.
            Ok(stream) if Arc::strong_count(server) <= MOST_CONNECTIONS => {
                let server = server.clone();
                drop(thread::Builder::new().stack_size(STACK_SIZE).spawn(move || server.converse(&stream)));
            }
            // The process may be out of file handles for a while.
            _ => thread::sleep(Duration::from_millis(10)),
        }
    }
}

impl Server {
    fn converse(&self, stream: &TcpStream) -> io::Result<()> {
        stream.set_nodelay(true)?;
        stream.set_read_timeout(Some(PATIENCE))?;
        stream.set_write_timeout(Some(PATIENCE))?;
        let mut incoming = BufReader::new(stream);
        while let Some(head) = Head::read(&mut incoming) {
            let Some(length) = head.length.filter(|&length| length <= BODY_LIMIT) else {
                return Answer::refusal("413 Content Too Large", "a request states its length, of 40 MiB at most")
                    .write(stream, true);
            };
            let (mut content, mut body) = ((&mut incoming).take(length), Vec::new());
            let path = match self.guard.admit(&head) {
                Ok(path) => path,
                Err(reason) => {
                    Answer::refusal("403 Forbidden", reason).write(stream, true)?;
                    // Closing with unread bytes would lose the answer.
                    return io::copy(&mut content, &mut io::sink()).map(drop);
                }
            };
            content.read_to_end(&mut body)?;
            let answer = match path.strip_prefix('/') {
                Some(path) => self.answer(&head.method, path, &body),
                // The page's own addresses are relative to that slash.
                None => Answer::redirection(format!("{}/", head.path)),
            };
            answer.write(stream, head.is_last)?;
            if head.is_last {
                break;
            }
        }
        Ok(())
    }

    fn answer(&self, method: &str, path: &str, body: &[u8]) -> Answer {
        let name = match (method, path.strip_prefix("api/")) {
            ("GET", None) => return file(if path.is_empty() { "index.html" } else { path }),
            ("POST", Some(name)) => name,
            _ => return Answer::refusal("405 Method Not Allowed", "files take GET, and `api/` takes POST"),
        };
        let reply = catch_unwind(AssertUnwindSafe(|| self.viewer.answer(name, body)));
        let reply = match reply.unwrap_or_else(|_| Err(Error::new(format!("a fault in Simbraid itself, in `{name}`"))))
        {
            Ok(Reply::Packet(packet)) => return Answer::ok("application/octet-stream", packet.into_bytes()),
            Ok(Reply::Json(value)) => json!({"value": value}),
            // A mistake of the user's, such as an unknown address, is an answer and no failure of HTTP.
            Err(error) => json!({"error": error.message(), "help": error.advice()}),
        };
        Answer::ok("application/json", reply.to_string())
    }
}

fn file(name: &str) -> Answer {
    let kind = match name.rsplit('.').next() {
        Some("html") => "text/html; charset=utf-8",
        Some("css") => "text/css; charset=utf-8",
        Some("svg") => "image/svg+xml",
        _ => "text/javascript; charset=utf-8",
    };
    let found = PAGE.get_file(name).map(|file| Answer::ok(kind, file.contents()));
    found.unwrap_or_else(|| Answer::refusal("404 Not Found", "the viewer has no such file"))
}
