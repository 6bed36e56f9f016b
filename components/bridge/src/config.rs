//! The settings of `bridge`, and the ports that follow from its connections.

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use simbraid_engine::{InputFile, Period, Span};

use crate::{Addresses, Protocol};

/// Carries ports to and from other processes, over TCP or UDP.
///
/// What is connected to an input, as in `traffic.vehicles -> link.vehicles`, is sent to every peer under the input's
/// name. What peers send under that name comes out of the output `link.vehicles`, with the same columns. An output
/// without such an input is declared in `receive`. The id `car7` of the peer `west` is `car7@west` here.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct BridgeConfig {
    /// Where clients may connect: a port on loopback, `host:port` or `udp://host:port`, or a list of them.
    pub listen: Addresses,
    /// The servers to connect to, likewise.
    pub connect: Addresses,
    /// `tcp` or `udp`, for addresses that do not say.
    pub protocol: Protocol,
    /// What the peers call this process. By default `server` if it listens, and otherwise `client`.
    pub name: Option<String>,
    /// `real-time` takes what has come and never waits. `lock-step` waits for every peer at every step, and repeats
    /// bit for bit.
    pub mode: Mode,
    /// The time between exchanges. In lock step all peers need the same.
    pub step: Period,
    /// In lock step, how many clients to wait for. By default one, if it listens.
    pub clients: Option<usize>,
    /// On the wall clock. In lock step, how long to wait before the run fails: 60s unless set. In real time, the
    /// silence after which a peer counts as gone: 3s unless set.
    pub timeout: Option<Span>,
    /// The outputs that have no input of their name, such as `{cars: {table: {x: m, y: m}}, brake: {signal: bool}}`.
    pub receive: IndexMap<String, Declared>,
    /// The fields of received events that hold ids, and so get their peer's name.
    pub id_fields: Vec<String>,
    /// Sends on the rows of a table that came from one peer, so that a server's clients see each other.
    pub relay: bool,
    /// A file with the secret that all peers share. An address other than loopback needs one.
    pub token_file: Option<InputFile>,
    /// The name of an environment variable with that secret, in place of a file.
    pub token_env: Option<String>,
    /// Keeps all that comes in `<name>.recording` in the result folder.
    pub record: bool,
    /// Such a recording, which is played in place of the network.
    pub replay: Option<InputFile>,
}

/// How peers keep time with each other.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
#[allow(missing_docs)]
pub enum Mode {
    RealTime,
    LockStep,
}

/// An output: one of `signal`, `events` and `table`. A type is `bool`, `int`, `float`, `text`, `array` or a float's unit.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct Declared {
    /// The type of a signal.
    pub signal: Option<String>,
    /// The type of each field of an event.
    pub events: Option<IndexMap<String, String>>,
    /// The type of each column of a table, besides `id`.
    pub table: Option<IndexMap<String, String>>,
}

impl Default for BridgeConfig {
    fn default() -> Self {
        Self {
            listen: Addresses::default(),
            connect: Addresses::default(),
            protocol: Protocol::Tcp,
            name: None,
            mode: Mode::RealTime,
            step: Period::from_millis(100),
            clients: None,
            timeout: None,
            receive: IndexMap::new(),
            id_fields: vec!["sender".into(), "originator".into()],
            relay: false,
            token_file: None,
            token_env: None,
            record: true,
            replay: None,
        }
    }
}
