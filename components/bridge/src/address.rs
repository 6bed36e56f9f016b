//! Where a bridge listens and connects.

use std::fmt;
use std::net::{IpAddr, Ipv4Addr, SocketAddr, ToSocketAddrs};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use simbraid_engine::{Error, Result};

/// How frames travel.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[allow(missing_docs)]
pub enum Protocol {
    #[default]
    Tcp,
    Udp,
}

/// One address or a list: each a port on loopback, `host:port`, `tcp://host:port` or `udp://host:port`.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(untagged, expecting = "an address such as 7400 or udp://127.0.0.1:7400, or a list of them")]
#[allow(missing_docs)]
pub enum Addresses {
    One(Written),
    Many(Vec<Written>),
}

/// An address as a user wrote it.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(untagged)]
pub enum Written {
    Port(u64),
    Text(String),
}

impl Default for Addresses {
    fn default() -> Self {
        Self::Many(Vec::new())
    }
}

impl Addresses {
    pub(crate) fn parse(&self, protocol: Protocol) -> Result<Vec<Address>> {
        let written = match self {
            Self::One(one) => std::slice::from_ref(one),
            Self::Many(all) => all,
        };
        let parse = |written: &Written| match written {
            Written::Port(port) => Address::parse(&port.to_string(), protocol),
            Written::Text(text) => Address::parse(text.trim(), protocol),
        };
        written.iter().map(parse).collect()
    }
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Address {
    pub protocol: Protocol,
    host: String,
    port: u16,
}

impl Address {
    fn parse(text: &str, protocol: Protocol) -> Result<Self> {
        let faulty = |why: &str| {
            Error::new(format!("the address `{text}` {why}")).help("write `7400`, `host:7400` or `udp://[::1]:7400`")
        };
        let lower = text.to_ascii_lowercase();
        let (protocol, rest) = match lower.split_once("://") {
            Some(("tcp", rest)) => (Protocol::Tcp, rest),
            Some(("udp", rest)) => (Protocol::Udp, rest),
            Some(_) => return Err(faulty("is neither TCP nor UDP")),
            None => (protocol, &*lower),
        };
        let (host, port) = rest.rsplit_once(':').unwrap_or(("", rest));
        let port = port.parse().ok().filter(|&port| port > 0).ok_or_else(|| faulty("needs a port from 1 to 65535"))?;
        let host = match host.trim_start_matches('[').trim_end_matches(']') {
            "" | "localhost" => Ipv4Addr::LOCALHOST.to_string(),
            host => host.into(),
        };
        Ok(Self { protocol, host, port })
    }

    /// Known without asking anyone: any other name may lead elsewhere.
    pub fn is_loopback(&self) -> bool {
        self.host.parse::<IpAddr>().is_ok_and(|address| address.is_loopback())
    }

    pub fn resolve(&self) -> Result<SocketAddr> {
        let found =
            (&*self.host, self.port).to_socket_addrs().map_err(|error| Error::new(format!("{self}: {error}")))?;
        found.min_by_key(SocketAddr::is_ipv6).ok_or_else(|| Error::new(format!("{self}: the host has no address")))
    }
}

impl fmt::Display for Address {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let protocol = if self.protocol == Protocol::Tcp { "tcp" } else { "udp" };
        let (open, close) = if self.host.contains(':') { ("[", "]") } else { ("", "") };
        write!(out, "{protocol}://{open}{}{close}:{}", self.host, self.port)
    }
}
