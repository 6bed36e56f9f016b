//! Real time: a thread of its own serves the network, so that nothing a peer does can hold the run up.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread::{self, JoinHandle};

use mio::Waker;
use simbraid_engine::{Error, Result};

use super::{Network, TICK, inbox};
use crate::delivery::{Arrival, Trouble};

/// Where the two threads of a real-time run leave things for each other. Neither holds it for longer than a move.
#[derive(Default)]
struct Desk {
    outgoing: Vec<Vec<u8>>,
    arrivals: Vec<Arrival>,
    /// Their weight.
    arrived: usize,
    trouble: Trouble,
    peers: u64,
    over: bool,
    goodbye: bool,
}

pub(super) struct Background {
    desk: Arc<Mutex<Desk>>,
    waker: Waker,
    thread: Option<JoinHandle<()>>,
}

fn lock(desk: &Mutex<Desk>) -> MutexGuard<'_, Desk> {
    desk.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Background {
    pub fn spawn(mut network: Network) -> Result<Self> {
        let (desk, waker) = (Arc::<Mutex<Desk>>::default(), network.sockets.waker()?);
        let shared = desk.clone();
        let serve = move || {
            loop {
                network.turn(TICK);
                let mut desk = lock(&shared);
                network.deliver(&mut desk);
                desk.peers = network.peers().count() as u64;
                let (outgoing, over, goodbye) = (std::mem::take(&mut desk.outgoing), desk.over, desk.goodbye);
                drop(desk);
                outgoing.iter().for_each(|message| network.broadcast(message));
                if goodbye {
                    network.say_goodbye();
                }
                if over || goodbye {
                    return;
                }
            }
        };
        Ok(Self { desk, waker, thread: Some(thread::Builder::new().spawn(serve).map_err(Error::new)?) })
    }

    fn desk(&self) -> MutexGuard<'_, Desk> {
        lock(&self.desk)
    }

    pub fn say_goodbye(self) {
        self.desk().goodbye = true;
    }

    pub fn step(&self, message: &[u8], arrivals: &mut Vec<Arrival>) -> Result<()> {
        const MOST_WAITING: usize = 4096;
        if self.thread.as_ref().is_some_and(JoinHandle::is_finished) {
            return Err(Error::new("the thread that serves the network has failed"));
        }
        let (message, mut desk) = (message.to_vec(), self.desk());
        if desk.outgoing.len() < MOST_WAITING && desk.outgoing.iter().map(Vec::len).sum::<usize>() < inbox::MOST_BYTES {
            desk.outgoing.push(message);
        } else {
            desk.trouble.unsent += desk.peers;
        }
        desk.arrived = 0;
        arrivals.append(&mut desk.arrivals);
        arrivals.extend(
            Some(std::mem::take(&mut desk.trouble)).filter(|it| *it != Trouble::default()).map(Arrival::Trouble),
        );
        drop(desk);
        self.waker.wake().map_err(Error::new)
    }
}

impl Drop for Background {
    fn drop(&mut self) {
        self.desk().over = true;
        let _ = self.waker.wake();
        self.thread.take().map(JoinHandle::join);
    }
}

impl Network {
    /// Moves what has come in real time to the desk, unless the run has not taken enough of what is there.
    fn deliver(&mut self, desk: &mut Desk) {
        desk.trouble.add(std::mem::take(&mut self.trouble));
        if desk.arrived >= inbox::MOST_BYTES {
            return;
        }
        for link in self.links.values_mut() {
            let name = link.name.clone();
            self.arrivals
                .extend(std::iter::from_fn(|| link.inbox.take()).map(|one| Arrival::Message(name.clone(), one)));
        }
        desk.arrived += self.arrivals.iter().map(Arrival::weight).sum::<usize>();
        desk.arrivals.append(&mut self.arrivals);
    }
}
