//! Lock step: each step sends one message, and waits for one from every peer. The run's own thread serves the
//! network, which saves a hand-over each way.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use simbraid_engine::{Error, Result};

use super::link::{Link, Stage, Wire};
use super::{Network, TICK};
use crate::delivery::Arrival;
use crate::frame::{Head, Kind};

/// How long a datagram may be missing before it is asked for. This doubles while nothing comes.
const FIRST_REQUEST: Duration = Duration::from_millis(2);
const RAREST_REQUEST: Duration = Duration::from_millis(100);

impl Network {
    pub(super) fn lock_step(&mut self, message: &[u8], stop: &AtomicBool, arrivals: &mut Vec<Arrival>) -> Result<()> {
        if !self.closed {
            self.wait(stop, Self::absent)?;
            self.closed = true;
        }
        self.broadcast(message);
        let mut asked = (Instant::now(), FIRST_REQUEST, 0);
        self.wait(stop, |network| {
            network.ask_again(&mut asked);
            network.awaited()
        })?;
        arrivals.append(&mut self.arrivals);
        let mut gone = Vec::new();
        for (&id, link) in self.links.iter_mut().filter(|(_, link)| link.stage == Stage::Admitted) {
            match link.inbox.take() {
                Some(message) => arrivals.push(Arrival::Message(link.name.clone(), message)),
                None if is_done(link) => {
                    link.send(Head::new(Kind::Bye, self.next_number), &[], self.now);
                    arrivals.push(Arrival::Left(link.name.clone()));
                    gone.push(id);
                }
                None => {}
            }
        }
        gone.into_iter().for_each(|id| drop(self.remove(id)));
        // By name, since the order of connecting differs from run to run.
        arrivals.sort_by(|a, b| peer(a).cmp(peer(b)));
        Ok(())
    }

    /// Serves the network until `lacking` gives nothing, or the run is to stop.
    fn wait(&mut self, stop: &AtomicBool, mut lacking: impl FnMut(&mut Self) -> Option<Lack>) -> Result<()> {
        let deadline = Instant::now() + self.settings.timeout;
        while let Some(lack) = lacking(self).filter(|_| !stop.load(Relaxed)) {
            if let Some(failure) = self.failure.take() {
                return Err(Error::new(failure));
            }
            if self.now >= deadline {
                return Err(self.timed_out(lack));
            }
            self.turn(if self.peers().any(Link::is_datagram) { FIRST_REQUEST } else { TICK });
        }
        Ok(())
    }

    fn absent(&mut self) -> Option<Lack> {
        let clients = self.peers().filter(|link| link.target.is_none()).count();
        let server = self.targets.iter().position(|target| !target.reached).map(Lack::Server);
        server.or((clients < self.settings.clients).then_some(Lack::Clients(clients)))
    }

    /// The first peer whose message has not come.
    fn awaited(&mut self) -> Option<Lack> {
        let mut late = self.links.iter().filter(|(_, link)| link.stage == Stage::Admitted && is_late(link));
        let broken = |(_, link): (_, &Link)| match &link.wire {
            Wire::Gone(problem) => Some(problem.clone().unwrap_or(format!("{link} went before its last message"))),
            _ => None,
        };
        self.failure = self.failure.take().or(late.clone().find_map(broken));
        late.next().map(|(&id, _)| Lack::Message(id))
    }

    fn timed_out(&self, lack: Lack) -> Error {
        let what = match lack {
            Lack::Server(target) => format!("no server answered at {}", self.targets[target].address),
            Lack::Clients(count) => format!("only {count} of {} clients came", self.settings.clients),
            Lack::Message(id) => format!("{} sent no message for this step", self.links[&id]),
        };
        let error = Error::new(format!("{what} within the `timeout` of {:?}", self.settings.timeout));
        match self.trouble.problem.as_str() {
            "" => error.help("see that all peers run, or raise the `timeout`"),
            problem => error.help(format!("the last problem was with {problem}")),
        }
    }

    /// Asks for what UDP may have lost. `asked` holds when anything last happened, the patience and the progress.
    fn ask_again(&mut self, (since, patience, progress): &mut (Instant, Duration, u64)) {
        let parts = self.peers().map(|link| link.inbox.progress).sum();
        if std::mem::replace(progress, parts) != parts {
            (*since, *patience) = (self.now, FIRST_REQUEST);
        } else if self.now.saturating_duration_since(*since) >= *patience {
            (*since, *patience) = (self.now, RAREST_REQUEST.min(*patience * 2));
            let late = self.links.values_mut().filter(|link| link.stage == Stage::Admitted && is_late(link));
            for link in late.filter(|link| link.is_datagram()) {
                link.send(Head::new(Kind::Again, link.inbox.wanted()), &link.inbox.request(), self.now);
            }
        }
    }
}

/// What a wait is for.
#[derive(Clone, Copy)]
enum Lack {
    Server(usize),
    /// With how many there are.
    Clients(usize),
    Message(usize),
}

/// Whether all that a peer sent before its goodbye has come.
fn is_done(link: &Link) -> bool {
    link.ends_at.is_some_and(|end| link.inbox.wanted() >= end)
}

fn is_late(link: &Link) -> bool {
    !link.inbox.has_message() && !is_done(link)
}

fn peer(arrival: &Arrival) -> &str {
    match arrival {
        Arrival::Joined(peer) | Arrival::Message(peer, _) | Arrival::Left(peer) => peer,
        Arrival::Trouble(_) => "",
    }
}
