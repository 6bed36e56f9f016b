//! A process that does a sweep's jobs, so that a crash ends no more than that process.
//!
//! It reads a numbered task from each line of its standard input, and answers on its standard output. An answer
//! follows a mark, which tells it from what an FMU prints there.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::process::{Child, ChildStdin, Command, Stdio};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::mpsc::{self, Receiver, Sender};
use std::sync::{Arc, Mutex};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use super::job::Ending;
use super::locked;
use super::worker::{Task, Worker};
use crate::Registry;

/// The hidden command with which a program is asked to [`serve`].
pub(crate) const HOST_COMMAND: &str = "host-runs";

const MARK: &str = "\u{1e}simbraid\u{1e}";

/// How long runs may take to stop, once the sweep is gone.
const PATIENCE: Duration = Duration::from_secs(2);

/// Who waits for the answer to each task; `None` once the process has ended.
type Waiting = Arc<Mutex<Option<BTreeMap<u64, Sender<Ending>>>>>;

/// The sweep's side.
pub(super) struct Host {
    child: Mutex<Child>,
    tasks: Mutex<Option<ChildStdin>>,
    next: AtomicU64,
    waiting: Waiting,
    /// The last error that it has printed, and the thread that looks for it.
    complaint: Arc<Mutex<Option<String>>>,
    listener: JoinHandle<()>,
}

impl Host {
    /// `program` is a `simbraid` program, with any arguments that come before a command.
    pub fn start(program: &[OsString]) -> io::Result<Self> {
        let mut command = Command::new(program.first().ok_or(io::ErrorKind::NotFound)?);
        command.args(&program[1..]).arg(HOST_COMMAND);
        // In a group of its own it misses Ctrl-C, which would look like a crash.
        #[cfg(unix)]
        std::os::unix::process::CommandExt::process_group(&mut command, 0);
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
        let (output, errors) = child.stdout.take().zip(child.stderr.take()).ok_or(io::ErrorKind::BrokenPipe)?;
        let (waiting, complaint): (Waiting, Arc<Mutex<Option<String>>>) =
            (Arc::new(Mutex::new(Some(BTreeMap::new()))), Arc::default());
        let (answered, noted) = (waiting.clone(), complaint.clone());
        thread::Builder::new().spawn(move || pass_answers(output, &answered))?;
        let listener = thread::Builder::new().spawn(move || {
            for line in lines(errors) {
                let _ = writeln!(io::stderr(), "{line}");
                line.strip_prefix("error: ").into_iter().for_each(|error| *locked(&noted) = Some(error.into()));
            }
        })?;
        let tasks = Mutex::new(child.stdin.take());
        Ok(Self { child: Mutex::new(child), tasks, next: AtomicU64::new(0), waiting, complaint, listener })
    }

    /// Hands a task over. The channel is closed without an answer if the process ends first.
    pub fn begin(&self, task: &Task) -> io::Result<Receiver<Ending>> {
        let (number, (sender, answer)) = (self.next.fetch_add(1, Ordering::Relaxed), mpsc::channel());
        let line = serde_json::to_string(&(number, task))? + "\n";
        if let Some(waiting) = locked(&self.waiting).as_mut() {
            waiting.insert(number, sender);
        }
        // If it cannot be written, the process has ended, which the channel will show.
        let _ = locked(&self.tasks).as_mut().map(|tasks| tasks.write_all(line.as_bytes()));
        Ok(answer)
    }

    /// Has it stop its runs, tidy up and end. Closing the pipe is not enough, since a fork of this process may hold it.
    pub fn dismiss(&self) {
        let _ = locked(&self.tasks).take().map(|mut tasks| tasks.write_all(b"\n"));
    }

    /// Why the process has ended.
    pub fn epitaph(&self) -> String {
        let status = locked(&self.child).wait().map_or_else(|error| error.to_string(), |status| status.to_string());
        // A process that it has started may hold its standard error open for good.
        for _ in (0..100).take_while(|_| !self.listener.is_finished()) {
            thread::sleep(Duration::from_millis(10));
        }
        locked(&self.complaint).take().unwrap_or_else(|| format!("its process ended with {status}"))
    }
}

impl Drop for Host {
    fn drop(&mut self) {
        self.dismiss();
        let _ = locked(&self.child).wait();
    }
}

fn lines(stream: impl Read) -> impl Iterator<Item = String> {
    BufReader::new(stream).split(b'\n').map_while(Result::ok).map(|line| String::from_utf8_lossy(&line).into())
}

fn pass_answers(output: impl Read, waiting: &Waiting) {
    for line in lines(output) {
        let Some((printed, answer)) = line.split_once(MARK) else {
            let _ = writeln!(io::stdout(), "{line}");
            continue;
        };
        let _ = write!(io::stdout(), "{printed}");
        let Ok((number, ending)) = serde_json::from_str::<(u64, Ending)>(answer) else { continue };
        let sender = locked(waiting).as_mut().and_then(|waiting| waiting.remove(&number));
        sender.into_iter().for_each(|sender| drop(sender.send(ending.clone())));
    }
    locked(waiting).take();
}

/// The process's side: does tasks until an empty line comes, or the sweep is gone.
pub(crate) fn serve(registry: &Registry) -> io::Result<()> {
    let (worker, stop) = (Worker::new(registry), Arc::<AtomicBool>::default());
    let (busy, idle) = mpsc::channel::<()>();
    for line in io::stdin().lines().map_while(Result::ok).take_while(|line| !line.is_empty()) {
        let ((number, task), busy): ((u64, Task), _) = (serde_json::from_str(&line)?, busy.clone());
        worker.begin(task, stop.clone(), move |ending| {
            let answer = format!("{MARK}{}\n", serde_json::json!([number, ending]));
            let _ = io::stdout().write_all(answer.as_bytes());
            drop(busy);
        });
    }
    stop.store(true, Ordering::Relaxed);
    drop(busy);
    let is_stuck = idle.recv_timeout(PATIENCE) == Err(mpsc::RecvTimeoutError::Timeout);
    simbraid_fmu::package::remove_unpacked();
    if is_stuck {
        signal_hook::low_level::exit(1);
    }
    Ok(())
}
