//! How a connection becomes a peer: `Hello`, `Welcome`, and then any frame, which with a token proves the client.

use super::link::Stage;
use super::{End, MOST_PEERS, Network};
use crate::Mode;
use crate::delivery::{Arrival, printable};
use crate::frame::{self, Frame, Greeting, Head, Kind, LARGEST_GREETING};
use crate::token;

/// Beyond this many comings and goings in one step, newcomers have to try again.
const MOST_ARRIVALS: usize = 1 << 16;

pub(super) fn refusal(frame: &Frame) -> End {
    End::Refused(format!("it refuses: {}", printable(&String::from_utf8_lossy(frame.payload))))
}

impl Network {
    pub(super) fn send_hello(&mut self, id: usize) -> Result<(), End> {
        self.send_greeting(id, Kind::Hello)
    }

    fn send_greeting(&mut self, id: usize, kind: Kind) -> Result<(), End> {
        self.choose_nonce(id)?;
        let Some(link) = self.links.get_mut(&id) else { return Ok(()) };
        let greeting =
            Greeting { name: self.settings.name.to_string(), mode: self.settings.mode, nonce: link.nonce.clone() };
        link.send(Head::new(kind, 0), &serde_json::to_vec(&greeting).unwrap_or_default(), self.now);
        Ok(())
    }

    fn choose_nonce(&mut self, id: usize) -> Result<(), End> {
        if let Some(link) =
            self.links.get_mut(&id).filter(|link| link.nonce.is_empty() && self.settings.token.is_some())
        {
            link.nonce = token::nonce().map_err(|error| End::Refused(error.to_string()))?;
        }
        Ok(())
    }

    /// Acts on a greeting from a link that is not admitted yet.
    pub(super) fn greet(&mut self, id: usize, frame: &Frame) -> Result<(), End> {
        match (self.links[&id].stage, frame.head.kind) {
            (Stage::Calling, Kind::Refuse) => return Err(refusal(frame)),
            (Stage::Welcomed, Kind::Hello) => return self.send_greeting(id, Kind::Welcome),
            (Stage::Called, Kind::Hello) | (Stage::Calling, Kind::Welcome) => {}
            _ => return Err(End::Garbled("its greeting is out of turn".into())),
        }
        let greeting =
            serde_json::from_slice::<Greeting>(frame.payload).ok().filter(|_| frame.payload.len() <= LARGEST_GREETING);
        let greeting =
            greeting.ok_or_else(|| self.refuse(id, "a greeting is JSON with a `name` and a `mode`".into()))?;
        self.check(&greeting).map_err(|why| self.refuse(id, why))?;
        self.choose_nonce(id)?;
        let Some(link) = self.links.get_mut(&id) else { return Ok(()) };
        link.name = greeting.name.into();
        let (own, other) = (&link.nonce, &greeting.nonce);
        link.keys = self.settings.token.as_ref().map(|token| Box::new([token.key(own, other), token.key(other, own)]));
        if link.stage == Stage::Called {
            link.stage = Stage::Welcomed;
            return self.send_greeting(id, Kind::Welcome);
        }
        // Sent even if the tokens differ, so that the server can tell its user why.
        link.send(Head::new(Kind::Ping, 0), &[], self.now);
        if link.verifies(frame) && link.nonce != greeting.nonce || link.keys.is_none() {
            self.admit(id)
        } else {
            Err(End::Refused("its token differs".into()))
        }
    }

    fn check(&self, greeting: &Greeting) -> Result<(), String> {
        if !frame::is_name(&greeting.name) {
            Err("a name is up to 64 letters, digits, `-`, `_` and `.`".into())
        } else if greeting.nonce.is_empty() != self.settings.token.is_none() {
            Err("only one side has a token".into())
        } else if greeting.mode != self.settings.mode {
            Err("one side is in real time, and the other in lock step".into())
        } else {
            self.has_room_for(&greeting.name, None)
        }
    }

    fn has_room_for(&self, name: &str, is_client: Option<bool>) -> Result<(), String> {
        let clients = self.peers().filter(|link| link.target.is_none()).count();
        let is_full =
            self.settings.mode == Mode::LockStep && is_client == Some(true) && clients >= self.settings.clients;
        if name == self.settings.name || self.peers().any(|link| link.name == name) {
            Err(format!("the name `{name}` is taken, and each process needs a `name` of its own"))
        } else if self.closed || is_full {
            Err("the run has all its peers".into())
        } else if self.peers().count() >= MOST_PEERS || self.arrivals.len() >= MOST_ARRIVALS {
            Err(format!("a bridge takes at most {MOST_PEERS} peers"))
        } else {
            Ok(())
        }
    }

    fn refuse(&mut self, id: usize, why: String) -> End {
        if let Some(link) = self.links.get_mut(&id).filter(|link| link.target.is_none()) {
            link.send(Head::new(Kind::Refuse, 0), why.as_bytes(), self.now);
        }
        End::Refused(why)
    }

    pub(super) fn admit(&mut self, id: usize) -> Result<(), End> {
        let link = &self.links[&id];
        self.has_room_for(&link.name, Some(link.target.is_none())).map_err(|why| self.refuse(id, why))?;
        if let Some(link) = self.links.get_mut(&id) {
            (link.stage, link.heard) = (Stage::Admitted, self.now);
            link.target.into_iter().for_each(|target| self.targets[target].reached = true);
            self.arrivals.push(Arrival::Joined(link.name.clone()));
        }
        Ok(())
    }
}
