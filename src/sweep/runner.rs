//! Sees each task through to an ending, whether it finishes, crashes or hangs.
//!
//! All tasks share one host process, so that each map is loaded once. If that is lost, nobody can tell which task
//! was to blame: from then on each has a process to itself, and those that were cut short are done again.

use std::ffi::OsString;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};
use std::{fs, io};

use simbraid_engine::Span;

use super::host::Host;
use super::job::Ending;
use super::locked;
use super::worker::{Task, Worker};
use crate::Registry;

const LOOK_EVERY: Duration = Duration::from_millis(20);

pub(super) struct Runner {
    /// The program to start as a host. Without one, `worker` does the tasks.
    program: Option<Vec<OsString>>,
    worker: Arc<Worker>,
    hosts: Mutex<Hosts>,
}

#[derive(Default)]
struct Hosts {
    shared: Option<Arc<Host>>,
    has_lost_one: bool,
    idle: Vec<Arc<Host>>,
}

enum Waited {
    Answer(Ending),
    /// The run is to be ended, and this is why.
    GivenUp(Ending),
    Lost,
}

impl Runner {
    pub fn new(program: Option<Vec<OsString>>, registry: &Registry) -> Self {
        Self { program, worker: Worker::new(registry), hosts: Mutex::default() }
    }

    pub fn perform(&self, task: Task, stop: &AtomicBool) -> Ending {
        let Some(program) = &self.program else { return self.perform_here(task, stop) };
        let unstarted = |error| Ending::Failed(format!("no process could be started for it: {error}"));
        self.perform_in_host(program, &task, stop).unwrap_or_else(unstarted)
    }

    fn perform_here(&self, task: Task, stop: &AtomicBool) -> Ending {
        let (timeout, own_stop, (sender, answer)) = (task.job.timeout, Arc::<AtomicBool>::default(), mpsc::channel());
        self.worker.begin(task, own_stop.clone(), move |ending| drop(sender.send(ending)));
        match wait(&answer, timeout, stop) {
            Waited::Answer(ending) => ending,
            Waited::GivenUp(ending) => {
                own_stop.store(true, Ordering::Relaxed);
                let _ = answer.recv();
                ending
            }
            Waited::Lost => Ending::Crashed("its thread was lost".into()),
        }
    }

    fn perform_in_host(&self, program: &[OsString], task: &Task, stop: &AtomicBool) -> io::Result<Ending> {
        loop {
            let (host, is_own) = self.host(program)?;
            match wait(&host.begin(task)?, task.job.timeout, stop) {
                // The host was dismissed for another task's sake.
                Waited::Answer(Ending::Interrupted) if !is_own && !stop.load(Ordering::Relaxed) => {}
                Waited::Answer(ending) => {
                    locked(&self.hosts).idle.extend(is_own.then_some(host));
                    return Ok(ending);
                }
                Waited::GivenUp(ending) => {
                    self.give_up(&host);
                    return Ok(ending);
                }
                Waited::Lost if is_own => return Ok(Ending::Crashed(host.epitaph())),
                Waited::Lost => self.give_up(&host),
            }
            task.folder.iter().for_each(|folder| drop(fs::remove_dir_all(folder)));
        }
    }

    /// A host for one task, and whether that has it to itself.
    fn host(&self, program: &[OsString]) -> io::Result<(Arc<Host>, bool)> {
        let (mut hosts, start) = (locked(&self.hosts), || Host::start(program).map(Arc::new));
        if hosts.has_lost_one {
            return Ok((hosts.idle.pop().map_or_else(start, Ok)?, true));
        }
        let shared = hosts.shared.take().map_or_else(start, Ok)?;
        Ok((hosts.shared.insert(shared).clone(), false))
    }

    fn give_up(&self, host: &Host) {
        let mut hosts = locked(&self.hosts);
        (hosts.shared, hosts.has_lost_one) = (None, true);
        host.dismiss();
    }
}

fn wait(answer: &Receiver<Ending>, timeout: Option<Span>, stop: &AtomicBool) -> Waited {
    let began = Instant::now();
    loop {
        match (answer.recv_timeout(LOOK_EVERY), timeout) {
            (Ok(ending), _) => return Waited::Answer(ending),
            _ if stop.load(Ordering::Relaxed) => return Waited::GivenUp(Ending::Interrupted),
            (Err(RecvTimeoutError::Disconnected), _) => return Waited::Lost,
            (_, Some(limit)) if began.elapsed().as_secs_f64() > limit.seconds() => {
                return Waited::GivenUp(Ending::TimedOut(limit));
            }
            _ => {}
        }
    }
}
