//! One connection, and what goes out on it.

use std::fmt;
use std::io::{ErrorKind, Write};
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Instant;

use mio::net::{TcpStream, UdpSocket};
use simbraid_engine::Text;

use super::inbox::Inbox;
use crate::frame::{Frame, Head, Kind};
use crate::token::Key;

/// The payload of a datagram that no network has to split, and of one on loopback.
const PART: usize = 1200;
const LOOPBACK_PART: usize = 60_000;
/// What is sent again for one request: little enough for the least of receive buffers.
const RESENT: usize = 128 << 10;
/// A peer with more than this waiting for it, beyond the system's buffers, is not sent more.
const BACKLOG: usize = 1 << 20;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Stage {
    /// We are the client, and wait for `Welcome`.
    Calling,
    /// We are the server, and wait for `Hello`.
    Called,
    Welcomed,
    Admitted,
}

pub(super) enum Wire {
    Tcp {
        stream: TcpStream,
        unread: Vec<u8>,
    },
    /// A client's own socket, or the server's that all its clients share.
    Udp(Arc<UdpSocket>),
    /// It has ended, in lock step, with this problem if any.
    Gone(Option<String>),
}

pub(super) struct Link {
    pub wire: Wire,
    pub address: SocketAddr,
    /// The number of the server, if we are its client.
    pub target: Option<usize>,
    pub stage: Stage,
    pub name: Text,
    pub nonce: String,
    /// For what we send, and for what we receive.
    pub keys: Option<Box<[Key; 2]>>,
    pub inbox: Inbox,
    /// The number that its next message would have had, once it has said goodbye.
    pub ends_at: Option<u64>,
    pub began: Instant,
    pub heard: Instant,
    pub spoke: Instant,
    /// Bytes for a stream, of which `written` have gone.
    outgoing: Vec<u8>,
    written: usize,
}

impl Link {
    pub fn new(wire: Wire, address: SocketAddr, target: Option<usize>, now: Instant) -> Self {
        Self {
            wire,
            address,
            target,
            stage: if target.is_some() { Stage::Calling } else { Stage::Called },
            name: Text::default(),
            nonce: String::new(),
            keys: None,
            inbox: Inbox::default(),
            ends_at: None,
            began: now,
            heard: now,
            spoke: now,
            outgoing: Vec::new(),
            written: 0,
        }
    }

    pub fn is_datagram(&self) -> bool {
        matches!(self.wire, Wire::Udp(_))
    }

    pub fn is_idle(&self) -> bool {
        self.outgoing.is_empty()
    }

    pub fn is_backed_up(&self) -> bool {
        self.outgoing.len() - self.written > BACKLOG
    }

    pub fn verifies(&self, frame: &Frame) -> bool {
        frame.is_signed_by(self.keys.as_ref().map(|keys| &keys[1]))
    }

    pub fn hang_up(&mut self, problem: Option<String>) {
        (self.wire, self.outgoing, self.written) = (Wire::Gone(problem), Vec::new(), 0);
    }

    /// A failure shows when the link is next read, or as silence.
    pub fn send(&mut self, head: Head, payload: &[u8], now: Instant) {
        self.spoke = now;
        head.write(payload, self.keys.as_ref().map(|keys| &keys[0]), &mut self.outgoing);
        match &self.wire {
            Wire::Tcp { .. } => return self.flush(),
            Wire::Udp(socket) if self.target.is_some() => drop(socket.send(&self.outgoing)),
            Wire::Udp(socket) => drop(socket.send_to(&self.outgoing, self.address)),
            Wire::Gone(_) => {}
        }
        self.outgoing.clear();
    }

    /// Sends a message, or the parts of it that a request lists; one that lists none means the first ones.
    pub fn send_message(&mut self, number: u64, message: &[u8], request: Option<&[u8]>, now: Instant) {
        let size = match self.is_datagram() {
            false => message.len(),
            true if self.address.ip().is_loopback() => LOOPBACK_PART,
            true => PART,
        };
        let parts = message.len().div_ceil(size) as u16;
        let mut send = |part: u16| {
            if let Some(payload) = message.chunks(size).nth(part.into()) {
                self.send(Head { kind: Kind::Data, number, part, parts }, payload, now);
            }
        };
        match request {
            None => (0..parts).for_each(send),
            Some([]) => (0..parts).take(RESENT / size).for_each(send),
            Some(list) => {
                list.as_chunks().0.iter().take(RESENT / size).for_each(|&part| send(u16::from_le_bytes(part)))
            }
        }
    }

    /// Writes as much as the stream takes.
    pub fn flush(&mut self) {
        let Wire::Tcp { stream, .. } = &mut self.wire else { return };
        while self.written < self.outgoing.len() {
            match stream.write(&self.outgoing[self.written..]) {
                Ok(length) if length > 0 => self.written += length,
                Err(error) if error.kind() == ErrorKind::Interrupted => {}
                _ => break,
            }
        }
        if self.written >= self.outgoing.len() / 2 {
            self.outgoing.drain(..std::mem::take(&mut self.written));
        }
    }
}

impl fmt::Display for Link {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        if self.name.is_empty() { self.address.fmt(out) } else { write!(out, "`{}`", self.name) }
    }
}
