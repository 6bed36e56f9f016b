//! Listening, dialling and reading, with a bound on the work for each socket in one turn.

use std::collections::BTreeMap;
use std::io::{self, ErrorKind, Read};
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::sync::Arc;
use std::time::{Duration, Instant};

use mio::net::{TcpListener, TcpStream, UdpSocket};
use mio::{Events, Interest, Poll, Token, Waker};
use simbraid_engine::{Error, Result};
use socket2::{Domain, Socket, Type};

use super::link::{Link, Stage, Wire};
use super::{End, MOST_STRANGERS, Network, REDIAL};
use crate::Protocol;
use crate::address::Address;
use crate::frame::{Frame, Head, Kind, LARGEST_GREETING, LARGEST_MESSAGE};

const WAKER: Token = Token(usize::MAX);
/// The reads of one socket before the others get their turn.
const BURST: usize = 64;

enum Server {
    Tcp(TcpListener),
    /// With the link of each client.
    Udp(Arc<UdpSocket>, BTreeMap<SocketAddr, usize>),
}

/// Servers have the first tokens, and links the ones after.
pub(super) struct Sockets {
    poll: Poll,
    events: Events,
    servers: Vec<Server>,
    /// The tokens that may have more to read.
    ready: Vec<usize>,
    buffer: Vec<u8>,
}

fn datagram_socket(address: SocketAddr) -> io::Result<UdpSocket> {
    let socket = Socket::new(Domain::for_address(address), Type::DGRAM, None)?;
    // A table comes as a burst. The system grants what it allows.
    let _ = (socket.set_recv_buffer_size(4 << 20), socket.set_send_buffer_size(4 << 20));
    socket.set_nonblocking(true)?;
    socket.bind(&address.into())?;
    Ok(UdpSocket::from_std(socket.into()))
}

impl Sockets {
    pub fn open(addresses: &[Address]) -> Result<Self> {
        let poll = Poll::new().map_err(Error::new)?;
        let listen = |(index, address): (usize, &Address)| {
            let (at, token) = (address.resolve()?, Token(index));
            let server = match address.protocol {
                Protocol::Tcp => TcpListener::bind(at).and_then(|mut listener| {
                    poll.registry().register(&mut listener, token, Interest::READABLE).map(|()| Server::Tcp(listener))
                }),
                Protocol::Udp => datagram_socket(at).and_then(|mut socket| {
                    poll.registry().register(&mut socket, token, Interest::READABLE)?;
                    Ok(Server::Udp(Arc::new(socket), BTreeMap::new()))
                }),
            };
            server.map_err(|error| Error::new(format!("it cannot listen on {address}: {error}")))
        };
        let servers = addresses.iter().enumerate().map(listen).collect::<Result<_>>()?;
        Ok(Self { poll, events: Events::with_capacity(256), servers, ready: Vec::new(), buffer: vec![0; 256 << 10] })
    }

    pub fn len(&self) -> usize {
        self.servers.len()
    }

    /// What lets another thread end a turn's wait.
    pub fn waker(&self) -> Result<Waker> {
        Waker::new(self.poll.registry(), WAKER).map_err(Error::new)
    }

    fn stream(&self, mut stream: TcpStream, id: usize) -> io::Result<Wire> {
        // Some systems refuse this until the connection stands.
        let _ = stream.set_nodelay(true);
        self.poll.registry().register(&mut stream, Token(id), Interest::READABLE | Interest::WRITABLE)?;
        Ok(Wire::Tcp { stream, unread: Vec::new() })
    }

    fn call(&self, protocol: Protocol, server: SocketAddr, id: usize) -> io::Result<Wire> {
        if protocol == Protocol::Tcp {
            return self.stream(TcpStream::connect(server)?, id);
        }
        let own = match server.ip() {
            ip if ip.is_loopback() => ip,
            IpAddr::V4(_) => Ipv4Addr::UNSPECIFIED.into(),
            IpAddr::V6(_) => Ipv6Addr::UNSPECIFIED.into(),
        };
        let mut socket = datagram_socket((own, 0).into())?;
        socket.connect(server)?;
        self.poll.registry().register(&mut socket, Token(id), Interest::READABLE)?;
        Ok(Wire::Udp(Arc::new(socket)))
    }
}

impl Network {
    pub(super) fn serve_sockets(&mut self, patience: Duration) {
        let sockets = &mut self.sockets;
        let patience = if sockets.ready.is_empty() { patience } else { Duration::ZERO };
        // Only a signal makes this fail, and then it is called again.
        let _ = sockets.poll.poll(&mut sockets.events, Some(patience));
        self.now = Instant::now();
        let (mut ready, mut buffer) = (std::mem::take(&mut sockets.ready), std::mem::take(&mut sockets.buffer));
        ready.extend(sockets.events.iter().map(|event| event.token().0));
        ready.sort_unstable();
        ready.dedup();
        ready.retain(|&token| (0..BURST).all(|_| self.serve(token, &mut buffer)));
        (self.sockets.ready, self.sockets.buffer) = (ready, buffer);
    }

    /// Takes one thing from a socket, and says whether there may be more.
    fn serve(&mut self, token: usize, buffer: &mut [u8]) -> bool {
        let served = match self.sockets.servers.get(token) {
            Some(Server::Tcp(listener)) => listener.accept().and_then(|(stream, from)| {
                let wire = self.sockets.stream(stream, self.next_link)?;
                self.add(wire, from, None);
                Ok(())
            }),
            Some(Server::Udp(socket, clients)) => socket
                .recv_from(buffer)
                .map(|(length, from)| (clients.get(&from).copied(), socket.clone(), length, from))
                .map(|(known, socket, length, from)| {
                    let id = known.unwrap_or_else(|| self.add(Wire::Udp(socket), from, None));
                    if let (None, Server::Udp(_, clients)) = (known, &mut self.sockets.servers[token]) {
                        clients.insert(from, id);
                    }
                    self.hear_datagram(id, &buffer[..length]);
                }),
            None => return self.read(token, buffer),
        };
        // Windows reports a datagram that found nobody as an error of the next read.
        let passes =
            |kind| matches!(kind, ErrorKind::Interrupted | ErrorKind::ConnectionReset | ErrorKind::ConnectionAborted);
        served.map_or_else(|error| passes(error.kind()), |()| true)
    }

    fn read(&mut self, id: usize, buffer: &mut [u8]) -> bool {
        let Some(link) = self.links.get_mut(&id) else { return false };
        link.flush();
        let read = match &mut link.wire {
            Wire::Tcp { stream, .. } => stream.read(buffer),
            Wire::Udp(socket) => socket.recv(buffer),
            Wire::Gone(_) => return false,
        };
        let end = match read {
            Ok(length) if link.is_datagram() => {
                self.hear_datagram(id, &buffer[..length]);
                return true;
            }
            Ok(0) => End::Broken("it closed the connection without a goodbye".into()),
            Ok(length) => match self.hear_stream(id, &buffer[..length]) {
                Ok(()) => return true,
                Err(end) => end,
            },
            Err(error) if error.kind() == ErrorKind::Interrupted => return true,
            Err(error) if matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::NotConnected) => return false,
            // That a datagram found nobody is reported ahead of those that came before.
            Err(_) if link.is_datagram() => return true,
            Err(error) => End::Broken(error.to_string()),
        };
        self.end(id, end);
        false
    }

    fn hear_stream(&mut self, id: usize, fresh: &[u8]) -> Result<(), End> {
        let Some(Link { wire: Wire::Tcp { unread, .. }, .. }) = self.links.get_mut(&id) else { return Ok(()) };
        let mut kept = std::mem::take(unread);
        if !kept.is_empty() {
            kept.extend_from_slice(fresh);
        }
        let mut rest = if kept.is_empty() { fresh } else { &kept[..] };
        while let Some(link) = self.links.get_mut(&id) {
            let largest = if link.stage == Stage::Admitted { LARGEST_MESSAGE } else { LARGEST_GREETING };
            let frame = Frame::read(rest, largest).map_err(|fault| {
                if link.stage == Stage::Called && rest.starts_with(b"SBRD") {
                    link.send(Head::new(Kind::Refuse, 0), fault.as_bytes(), self.now);
                }
                End::Garbled(fault)
            })?;
            let Some(frame) = frame else { break };
            self.hear(id, &frame)?;
            rest = &rest[frame.len()..];
        }
        match (rest.len(), kept.len()) {
            (left, 0) => kept.extend_from_slice(&fresh[fresh.len() - left..]),
            (left, all) => drop(kept.drain(..all - left)),
        }
        if let Some(Link { wire: Wire::Tcp { unread, .. }, .. }) = self.links.get_mut(&id) {
            *unread = kept;
        }
        Ok(())
    }

    /// Calls the servers whose time has come.
    pub(super) fn dial(&mut self) {
        for index in 0..self.targets.len() {
            let target = &mut self.targets[index];
            if self.closed || target.redial.take_if(|time| *time <= self.now).is_none() {
                continue;
            }
            let server = target.resolved;
            match self.sockets.call(target.address.protocol, server, self.next_link) {
                Ok(wire) => {
                    let id = self.add(wire, server, Some(index));
                    self.send_hello(id).err().into_iter().for_each(|end| self.end(id, end));
                }
                Err(_) => target.redial = Some(self.now + REDIAL),
            }
        }
    }

    fn add(&mut self, wire: Wire, address: SocketAddr, target: Option<usize>) -> usize {
        let strangers = || self.links.iter().filter(|(_, link)| matches!(link.stage, Stage::Called | Stage::Welcomed));
        if let Some((&oldest, _)) = strangers().next().filter(|_| strangers().count() >= MOST_STRANGERS) {
            self.end(oldest, End::Refused("too many were greeting at once".into()));
        }
        self.links.insert(self.next_link, Link::new(wire, address, target, self.now));
        self.next_link += 1;
        self.next_link - 1
    }

    pub(super) fn remove(&mut self, id: usize) -> Option<Link> {
        let link = self.links.remove(&id)?;
        for server in &mut self.sockets.servers {
            if let Server::Udp(_, clients) = server
                && clients.get(&link.address) == Some(&id)
            {
                clients.remove(&link.address);
            }
        }
        Some(link)
    }
}
