//! What the page can ask for.

use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use serde::de::DeserializeOwned;
use serde_json::{Value as Json, json};
use simbraid_engine::{Error, Result};

use crate::packet::Packet;
use crate::{Editor, Remote, Shown, charts, frame, listing, locked, radio, roads, scenery, search};

/// Browsers let a page in the background ask only once a minute, so a page also says when it is closed.
const LONGEST_SILENCE: Duration = Duration::from_secs(75);

pub(crate) enum Reply {
    Json(Json),
    Packet(Packet),
}

#[derive(Clone, Default)]
struct Stage {
    /// Rises whenever something else is shown.
    epoch: u64,
    shown: Option<Arc<Shown>>,
    remote: Option<Arc<Remote>>,
}

/// What one address shows: a run, an editor, or both.
#[derive(Default)]
pub struct Viewer {
    stage: Mutex<Stage>,
    editor: Option<Editor>,
    /// Until when a page counts as open, unless it is heard from again.
    open_until: Mutex<Option<Instant>>,
}

impl Viewer {
    /// One that has an editor.
    pub fn editing(editor: Editor) -> Self {
        Self { editor: Some(editor), ..Self::default() }
    }

    /// Shows a run from now on. A live one has a remote control.
    pub fn show(&self, shown: Arc<Shown>, remote: Option<Arc<Remote>>) {
        let mut stage = locked(&self.stage);
        *stage = Stage { epoch: stage.epoch + 1, shown: Some(shown), remote };
    }

    /// Whether a browser has the page open.
    pub fn is_open(&self) -> bool {
        locked(&self.open_until).is_some_and(|until| Instant::now() < until)
    }

    pub(crate) fn answer(&self, name: &str, body: &[u8]) -> Result<Reply> {
        let Stage { epoch, shown, remote } = locked(&self.stage).clone();
        // A page that is reloaded comes back within moments.
        let patience = if name == "leave" { Duration::from_secs(3) } else { LONGEST_SILENCE };
        if matches!(name, "status" | "leave") {
            *locked(&self.open_until) = Some(Instant::now() + patience);
        }
        let run = || shown.as_deref().ok_or_else(|| Error::new("nothing has been run yet"));
        let editor = || self.editor.as_ref().ok_or_else(|| Error::new("no pipeline is open for editing"));
        let live = || remote.as_deref().ok_or_else(|| Error::new("the run is over"));
        let packet = |packet: Result<Packet>| packet.map(Reply::Packet);
        let value = match name {
            "leave" => Json::Null,
            "status" => json!({"epoch": epoch, "live": live().and_then(|it| Ok(it.status(run()?))).ok()}),
            "describe" => {
                let run = run().ok().map(|run| run.describe(json!(charts::suited(run))));
                json!({"epoch": epoch, "run": run, "editable": editor().is_ok()})
            }
            "scenery" => return packet(run().map(|run| scenery::scenery(run.map.as_deref(), &run.record, run.origin))),
            "frame" => return packet(frame::frame(run()?, &read(body)?)),
            "roads" => return packet(roads::roads(run()?, &read(body)?)),
            "links" => return packet(radio::links(run()?, &read(body)?)),
            "rows" => listing::rows(run()?, &read(body)?)?,
            "trace" => listing::trace(run()?, &read(body)?)?,
            "chart" => charts::chart(run()?, &read(body)?)?,
            "locate" => search::locate(run()?.map.as_deref(), &read(body)?)?,
            "report" => crate::report(run()?)?.into(),
            "figures" => live()?.figures(),
            "command" => live()?.command(read(body)?)?,
            "editor/open" => editor()?.open()?,
            "editor/edit" => editor()?.edit(&read(body)?)?,
            "editor/save" => editor()?.save(&read(body)?)?,
            "editor/scenery" => return packet(editor()?.scenery()),
            "editor/locate" => search::locate(editor()?.map()?.as_deref(), &read(body)?)?,
            "editor/run" => {
                // It may have ended just now.
                let _ = live().and_then(|live| live.command(crate::Command::Stop));
                editor()?.run()?
            }
            _ => return Err(Error::new(format!("there is no request `{name}`"))),
        };
        Ok(Reply::Json(value))
    }
}

fn read<T: DeserializeOwned>(body: &[u8]) -> Result<T> {
    serde_json::from_slice(body).map_err(|error| Error::new(format!("the request is faulty: {error}")))
}
