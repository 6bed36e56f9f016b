//! Who may use the viewer: whoever has its address, from its own page.

use std::net::IpAddr;

use simbraid_engine::{Error, Result};

use super::http::Head;

pub(super) struct Guard {
    /// The name or the number that it listens on.
    host: String,
    token: String,
}

impl Guard {
    pub fn new(host: &str) -> Result<Self> {
        let mut random = [0_u8; 16];
        getrandom::fill(&mut random).map_err(|error| Error::new(format!("no token could be drawn: {error}")))?;
        Ok(Self { host: host.to_lowercase(), token: format!("{:032x}", u128::from_le_bytes(random)) })
    }

    pub fn address(&self, port: u16) -> String {
        let Self { host, token } = self;
        if host.contains(':') {
            format!("http://[{host}]:{port}/{token}/")
        } else {
            format!("http://{host}:{port}/{token}/")
        }
    }

    /// What follows the token in the path of a request that may be answered, or why it may not.
    pub fn admit<'a>(&self, head: &'a Head) -> Result<&'a str, &'static str> {
        let host = head.host.as_deref().filter(|host| self.is_known(host));
        let host = host.ok_or("this is not the host of the address that Simbraid has printed")?;
        if head.origin.as_ref().is_some_and(|origin| *origin != format!("http://{host}")) {
            return Err("only the viewer's own page may ask");
        }
        let is_token = |given: &str| {
            // Every byte is compared, so that the time taken tells nothing.
            given.len() == self.token.len()
                && given.bytes().zip(self.token.bytes()).fold(0, |sum, (a, b)| sum | a ^ b) == 0
        };
        let parts = head.path.strip_prefix('/').map(|path| path.split_at(path.find('/').unwrap_or(path.len())));
        parts
            .filter(|parts| is_token(parts.0))
            .map(|parts| parts.1)
            .ok_or("open the whole address that Simbraid has printed")
    }

    /// Another site can point a name of its own at this machine, but not a number. The port may be a tunnel's.
    fn is_known(&self, host: &str) -> bool {
        let name = host.rsplit_once(':').filter(|(_, port)| port.parse::<u16>().is_ok()).map_or(host, |(name, _)| name);
        let name = name.trim_matches(['[', ']']).to_lowercase();
        let is_local = self.host == "localhost" || self.host.parse::<IpAddr>().is_ok_and(|own| own.is_loopback());
        name == self.host || name == "localhost" || name.parse::<IpAddr>().is_ok_and(|it| it.is_loopback() || !is_local)
    }
}
