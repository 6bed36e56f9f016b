//! The settings and ports of `ecu`, and its wiring to its buses and its script.

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use simbraid_engine::{
    Build, Component, Config, Describe, Error, Interface, Kind, Port, Result, Span, Timing, Trigger,
};

use super::Ecu;
use crate::can::ports::{self, named_signals};
use crate::can::{CanBusConfig, NodeSettings};
use crate::database::Database;
use crate::fields::{of, text};
use crate::flexray::{self, FlexRayConfig};
use crate::frame::{Frame, LARGEST_ID, data_fields};
use crate::wake_line;

/// What an ECU sends to each of its buses, and what it gets from each.
pub(super) const TO_BUS: [&str; 4] = ["send", "write", "transfer", "control"];
pub(super) const FROM_BUS: [&str; 3] = ["frames", "states", "transfers"];
/// What an application gets.
pub(super) const TO_APPLICATION: [&str; 5] = ["frame", "signal", "message", "wake", "sleep"];

/// A control unit on one or more buses, with a power state, an application and a gateway.
///
/// `Message.Signal` is a port too, for any signal of its buses: as an input it is written, and as an output it is what was last received.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct EcuConfig {
    /// The names of its buses, each with the settings of its CAN controller there; `{}` takes the usual ones.
    pub buses: IndexMap<String, NodeSettings>,
    /// Its name in the databases, whose messages from that node it sends. Without it, the component's.
    #[serde(default)]
    pub node: Option<String>,
    /// The name of a component that is its application. Their ports of the same names are connected.
    #[serde(default)]
    pub application: Option<String>,
    /// Whether it has power at the start.
    #[serde(default = "yes")]
    pub on: bool,
    /// The name of a `wake-line`. It needs its buses while that is active.
    #[serde(default)]
    pub wake_line: Option<String>,
    /// It needs its buses while a received signal, such as the vehicle's state, has one of some values.
    #[serde(default)]
    pub awake_while: Option<AwakeWhile>,
    /// What it passes from one bus to another.
    #[serde(default)]
    pub routes: Vec<Route>,
    /// How long that takes.
    #[serde(default)]
    pub delay: Span,
    /// The most frames and values that are on their way through it.
    #[serde(default = "default_queue_length")]
    pub queue_length: u32,
    /// How its buses' sleep is joined: `synchronised`, `forward-wake-up` or `none`.
    #[serde(default)]
    pub coordination: Coordination,
}

fn yes() -> bool {
    true
}

fn default_queue_length() -> u32 {
    64
}

/// An acceptance filter.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Filter {
    /// The id that passes.
    pub id: u32,
    /// The bits of it that must agree. Without it, all.
    #[serde(default)]
    pub mask: Option<u32>,
}

impl Filter {
    pub(super) fn passes(&self, frame: &Frame) -> bool {
        (frame.id ^ self.id) & self.mask.unwrap_or(LARGEST_ID) == 0
    }
}

/// The values of a signal at which an ECU needs its buses.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct AwakeWhile {
    /// As `Message.Signal`.
    pub signal: String,
    /// Numbers, or labels of its value table.
    pub values: Vec<String>,
}

/// What a gateway passes on: all frames but those of network management, or those that it names, or a signal.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Route {
    /// A bus, `bus.Message` or `bus.Message.Signal`.
    pub from: String,
    /// Likewise. A message gives the frame its id.
    pub to: String,
    /// Passes only the frames with this id.
    #[serde(default)]
    pub id: Option<u32>,
    /// The bits of that which must agree. Without it, all.
    #[serde(default)]
    pub mask: Option<u32>,
    /// The id that they get.
    #[serde(default)]
    pub new_id: Option<u32>,
}

/// How an ECU joins the sleep of its buses.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Coordination {
    /// It keeps all awake while a node on any needs its bus, and then releases them together.
    #[default]
    Synchronised,
    /// It wakes a bus when another wakes, or when it has something to pass on to it. Each sleeps by itself.
    ForwardWakeUp,
    /// Each wakes and sleeps by itself.
    None,
}

fn application_ports() -> Interface {
    let bus = || text("bus", "The bus.");
    let mut interface = Interface::new(Timing::OnEvents).self_contained();
    interface
        .inputs
        .extend(ports::requests(text("bus", "The bus, unless there is only one, or only one has the signal.")));
    let command = text("command", "`on`, `off`, `request`, `release`, `pull`, `let-go` or `recover`.");
    interface
        .inputs
        .push(Port::events("control", [command]).strict().trigger(Trigger::React).doc("Commands to the ECU."));
    let given = |field: simbraid_engine::Field| simbraid_engine::Field { default: None, ..field };
    let frame = [bus()]
        .into_iter()
        .chain(Frame::request_fields().map(given))
        .chain([text("message", "Its name, if it is known.")]);
    let message = [bus(), text("channel", "The connection."), text("outcome", "`received`, `sent`, or how it failed.")];
    interface
        .output(
            Port::events("frame", frame)
                .doc("Each frame of another node that passes its filters. On FlexRay its `id` is its slot."),
        )
        .output(
            Port::events("signal", [bus()].into_iter().chain(ports::signal_fields()))
                .doc("Each signal of those and of FlexRay, when its value is new."),
        )
        .output(
            Port::events("message", message.into_iter().chain(data_fields().map(given)))
                .doc("The end of each message by ISO-TP."),
        )
        .output(Port::events("wake", [text("from", "The state that it leaves.")]).doc("When it gets power or wakes."))
        .output(Port::events("sleep", [text("to", "The state that it enters.")]).doc("When it sleeps or loses power."))
        .output(Port::signal(text("state", "`off`, `asleep`, `awake` or `going-to-sleep`.")))
        .metric("wake_ups", "", "Times that it got power or woke.")
        .metric("awake_time", "s", "How long it was neither off nor asleep.")
        .metric("routed", "", "Frames and values that it passed on.")
        .metric("overflows", "", "Those that found its queue full.")
        .metric("dropped", "", "Those for a bus that was asleep, and those that it held when it lost power.")
        .metric("format_errors", "", "Operations of FMI-LS-BUS that it or its FMU could not read.")
}

fn of_bus(bus: &str, port: Port) -> Port {
    Port { name: format!("{bus}/{}", port.name).into(), minor: true, ..port.trigger(Trigger::React) }
}

impl EcuConfig {
    /// Declares and connects the ports that lead to a bus.
    fn attach(bus: &str, is_can: bool, interface: &mut Interface, describe: &mut Describe) {
        let (own, setting) = (describe.name().to_owned(), format!("buses.{bus}"));
        let (inputs, outputs): (Vec<Port>, Vec<Port>) = if is_can {
            let outputs = ports::requests(text("node", "")).into_iter().chain([ports::control()]);
            (vec![ports::frames(), ports::states(), ports::transfers()], outputs.collect())
        } else {
            let mut frames = flexray::config::frames();
            frames.fields.retain(|field| ["message", "data", "sender", "duplicate"].contains(&field.name.as_str()));
            (vec![frames, ports::states()], flexray::config::inputs().into())
        };
        for Port { name, .. } in &inputs {
            describe.join(&setting, &format!("{bus}.{name}"), &format!("{own}.{bus}/{name}"));
        }
        for Port { name, .. } in &outputs {
            describe.join(&setting, &format!("{own}.{bus}/{name}"), &format!("{bus}.{name}"));
        }
        let named = |port| of_bus(bus, port);
        interface.inputs.extend(inputs.into_iter().map(named));
        interface.outputs.extend(outputs.into_iter().map(named));
    }

    /// Likewise those by which a bus serves a terminal of the application.
    fn attach_terminal(&self, bus: &str, terminal: &str, interface: &mut Interface, describe: &mut Describe) {
        let (own, setting) = (describe.name().to_owned(), format!("buses.{bus}.terminal"));
        let Some(application) = &self.application else {
            return describe
                .problem(&setting, Error::new("a terminal belongs to an FMU, which must be the `application`"));
        };
        let stream = |name: &str| Port::events(name, [text("can", "")]);
        interface.inputs.extend([stream("tx"), ports::errors()].map(|port| of_bus(bus, port)));
        interface.outputs.push(of_bus(bus, stream("rx")));
        describe.join(&setting, &format!("{bus}.errors"), &format!("{own}.{bus}/errors"));
        describe.join(&setting, &format!("{application}.{terminal}.tx"), &format!("{own}.{bus}/tx"));
        describe.join(&setting, &format!("{own}.{bus}/rx"), &format!("{application}.{terminal}.rx"));
    }
}

impl Config for EcuConfig {
    fn describe(&self, describe: &mut Describe) -> Option<Interface> {
        let (mut interface, own, known) =
            (application_ports(), describe.name().to_owned(), describe.all::<CanBusConfig>());
        let (mut databases, clusters): (Vec<&Database>, _) = (Vec::new(), describe.all::<FlexRayConfig>());
        for (name, node) in &self.buses {
            if let Some((_, cluster)) = clusters.iter().find(|cluster| cluster.0 == name) {
                if *node != NodeSettings::default() {
                    describe.problem(
                        &format!("buses.{name}"),
                        Error::new("these settings are CAN's, so FlexRay takes `{}`"),
                    );
                }
                databases.extend(cluster.schedule().map(|schedule| &*schedule.database));
                continue;
            }
            match known.iter().find(|bus| bus.0 == name) {
                Some((_, bus)) => {
                    node.mistakes(bus).into_iter().for_each(|(setting, rule)| {
                        describe.problem(&format!("buses.{name}.{setting}"), Error::new(rule))
                    });
                    databases.extend(bus.database().map(|database| &**database));
                }
                None if describe.is_faulty(name) => {}
                None => describe.problem(
                    &format!("buses.{name}"),
                    Error::unknown("bus", name, known.iter().map(|bus| bus.0).chain(clusters.iter().map(|bus| bus.0))),
                ),
            }
        }
        if databases.len() < self.buses.len() {
            return None;
        }
        let (node, listed) =
            (self.node.as_deref().unwrap_or(&own), || databases.iter().flat_map(|database| &database.nodes));
        let senders = databases.iter().flat_map(|database| &database.messages).map(|message| &message.sender);
        if listed().chain(senders.clone()).all(|known| known != node) {
            match listed().chain(senders).find(|known| known.eq_ignore_ascii_case(node)) {
                Some(known) => describe.warn(format!(
                    "it sends no message as `{node}`; to send those of `{known}`, give it `node: {known}`"
                )),
                None if self.node.is_some() && listed().next().is_some() => {
                    describe.warn(format!("no database has the node `{node}`"))
                }
                None => {}
            }
        }
        interface.inputs.extend(named_signals(describe.named_inputs(), &interface.inputs, &databases));
        interface.outputs.extend(named_signals(describe.named_outputs(), &interface.outputs, &databases));
        for (bus, node) in &self.buses {
            let is_can = known.iter().any(|can| can.0 == bus);
            Self::attach(bus, is_can, &mut interface, describe);
            if let Some(terminal) = node.terminal.as_ref().filter(|_| is_can) {
                self.attach_terminal(bus, terminal, &mut interface, describe);
            }
        }
        if let Some(line) = &self.wake_line {
            interface
                .inputs
                .push(Port { minor: true, ..Port::signal(of(Kind::Bool, "line/active", "")).trigger(Trigger::React) });
            interface.outputs.push(Port { name: "line/pulls".into(), minor: true, ..wake_line::pulls() });
            describe.join("wake_line", &format!("{line}.active"), &format!("{own}.line/active"));
            describe.join("wake_line", &format!("{own}.line/pulls"), &format!("{line}.pulls"));
        }
        // An FMU's variables have nothing to do with these ports, whatever their names.
        if let Some(application) =
            self.application.as_ref().filter(|_| self.buses.values().all(|it| it.terminal.is_none()))
        {
            let mut join = |from: &str, to: &str, port| {
                describe.join_if_present("application", &format!("{from}.{port}"), &format!("{to}.{port}"))
            };
            TO_APPLICATION.into_iter().chain(["state"]).for_each(|port| join(&own, application, port));
            TO_BUS.into_iter().for_each(|port| join(application, &own, port));
        }
        Some(interface)
    }

    fn build(&self, build: &mut Build) -> Result<Box<dyn Component>> {
        Ok(Box::new(Ecu::new(self, build)?))
    }
}
