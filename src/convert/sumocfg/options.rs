//! SUMO's options: which are taken over, which leave the traffic as it is, and which are refused.

use std::collections::BTreeMap;
use std::path::Path;

use simbraid_engine::{Error, Result};
use simbraid_roads::sumo::xml::{self, Spot, Tag};
use simbraid_traffic::sumo::ACTIVE_DEVICES;

use crate::Diagnostics;

/// The options that are taken over, each with its other names.
const TAKEN: [&str; 16] = [
    "net-file n net",
    "route-files r routes",
    "additional-files a additional",
    "begin b",
    "end e",
    "step-length",
    "seed srand",
    "time-to-teleport",
    "max-depart-delay",
    "ignore-route-errors",
    "default.carfollowmodel carfollow.model",
    "default.action-step-length",
    "device.rerouting.probability",
    "device.rerouting.period device.routing.period",
    "device.fcd.period",
    "fcd-output",
];

/// The options that change the traffic and are not modelled, each with its default after `=`.
const UNMODELLED: &str = "
    ignore.routeelements=false ignore.additionalelements=false weight-files= weights= w= load-state=
    step-method.ballistic=false extrapolate-departpos=false lateral-resolution=-1 no-internal-links=false
    ignore-junction-blocker=-1 max-num-vehicles=-1 max-num-teleports=-1 max-num-persons=-1 scale=1
    time-to-teleport.highways=0 time-to-teleport.remove=false time-to-teleport.remove-constraint=false
    eager-insert=false sloppy-insert=false emergency-insert=false insertion-checks=all random-depart-offset=0
    lanechange.duration=0 lanechange.overtake-right=false tls.all-off=false tls.actuated.detector-length=0
    tls.yellow.min-decel=3 railsignal-moving-block=false time-to-impatience=180 default.departspeed=avg
    default.departlane=best_prob default.speeddev=-1 parking.maneuver=false use-stop-ended=false
    use-stop-started=false weights.turnaround-penalty=5 weights.random-factor=1 weights.minor-penalty=1.5
    weights.tls-penalty=0 weights.priority-factor=0 weights.separate-turns=0 replay-rerouting=false
    device.rerouting.explicit= device.rerouting.with-taz=false with-taz=false device.rerouting.mode=0
    device.rerouting.threshold.factor=1 device.rerouting.threshold.constant=0 pedestrian.striping.dawdling=0.2
    persontrip.walk-opposite-factor=1 remote-port=0 mesosim=false random=false abs-rand=false";

/// How the names begin of options for reports, the viewer and the manner of computing, and of those
/// that only tune something which is refused or cannot happen.
const HARMLESS: &str = "
    configuration-file save- write- precision human-readable-time verbose print-options help version xml-validation
    no-warnings suppress-warnings aggregate-warnings log message-log error-log language duration-log no-duration-log
    no-step-log step-log gui- quit-on-end game start delay breakpoints edgedata-files alternative-net-file
    selection-file demo disable-textures registry-viewport window- tracker-interval osg-view threads thread-rngs
    route-steps routing- astar. junction-taz ignore-accidents collision.
    intermodal-collision. keep-after-arrival scale-suffix time-to-teleport. waiting-time-memory startup-wait-threshold
    tls.actuated. tls.delay_based. railsignal railway. slope-centered default.emergencydecel emergencydecel.
    overhead-wire mapmatch. weights. weight-attribute load-state. device. person-device. pedestrian. persontrip.
    ride. emissions. phemlight- num-clients meso- netstate";

pub(super) struct Options<'a> {
    path: &'a Path,
    taken: BTreeMap<&'static str, (String, Spot)>,
}

impl<'a> Options<'a> {
    pub(super) fn read(path: &'a Path) -> Result<Self, Diagnostics> {
        let (mut taken, mut diagnostics) = (BTreeMap::new(), Diagnostics::default());
        xml::read(path, &mut |tag: &Tag| {
            let Some(value) = tag.get("value").or(tag.get("v")).map(str::trim) else { return Ok(()) };
            let names = TAKEN.iter().find(|names| names.split(' ').any(|name| name == tag.name));
            match names.and_then(|names| names.split(' ').next()) {
                Some(name) if taken.insert(name, (value.to_owned(), tag.spot())).is_some() => {
                    return Err(Error::new(format!("the option `{name}` is set twice")));
                }
                Some(_) => {}
                None => check(tag.name, value).unwrap_or_else(|error| diagnostics.push(tag.spot().place(error))),
            }
            if diagnostics.list().len() > 100 { Err(Error::new("too many options are wrong")) } else { Ok(()) }
        })?;
        diagnostics.or_ok(Some(Self { path, taken }))
    }

    pub(super) fn text(&self, name: &str) -> Option<&str> {
        self.taken.get(name).map(|option| option.0.as_str()).filter(|text| !text.is_empty())
    }

    pub(super) fn parsed<T>(&self, name: &str, expected: &str, parse: fn(&str) -> Option<T>) -> Result<Option<T>> {
        let value = self.text(name).map(parse);
        self.require(name, value.as_ref().is_none_or(Option::is_some), expected)?;
        Ok(value.flatten())
    }

    pub(super) fn seconds(&self, name: &str) -> Result<Option<f64>> {
        self.parsed(name, "seconds or hours:minutes:seconds", xml::time)
    }

    /// The files in a list, which commas divide, or in old configurations semicolons or spaces.
    pub(super) fn files(&self, name: &str) -> Result<Vec<String>> {
        let mut files = Vec::new();
        for item in self.text(name).unwrap_or_default().split([',', ';']).map(str::trim).filter(|item| !item.is_empty())
        {
            let located = |name: &str| crate::convert::located(&name.replace("%20", " "), self.path);
            let several = |error| item.split_whitespace().map(located).collect::<Result<Vec<_>>>().map_err(|_| error);
            files.extend(
                located(item).map(|file| vec![file]).or_else(several).map_err(|error| self.place(name, error))?,
            );
        }
        Ok(files)
    }

    /// An error, unless what is `expected` of an option holds.
    pub(super) fn require(&self, name: &str, holds: bool, expected: &str) -> Result<()> {
        let value = self.text(name).unwrap_or_default();
        holds
            .then_some(())
            .ok_or_else(|| self.place(name, Error::new(format!("`{name}` is `{value}`, but must be {expected}"))))
    }

    pub(super) fn unmodelled(&self, name: &str) -> Error {
        self.place(name, unmodelled(name, self.text(name).unwrap_or_default()))
    }

    fn place(&self, name: &str, error: Error) -> Error {
        match self.taken.get(name) {
            Some((_, spot)) => spot.place(error),
            None => error.context(self.path.display()),
        }
    }
}

fn unmodelled(name: &str, value: &str) -> Error {
    xml::unmodelled(format!("the option `{name}` with the value `{value}`"))
}

/// An error unless an option leaves the traffic as it is.
fn check(name: &str, value: &str) -> Result<()> {
    let defaults = || UNMODELLED.split_whitespace().filter_map(|option| option.split_once('='));
    let device = name.strip_prefix("device.").and_then(|rest| rest.split_once('.'));
    let harmless = match (defaults().find(|option| option.0 == name), device) {
        _ if value.is_empty() => true,
        (Some((_, "-1")), _) => xml::time(value).is_some_and(|number| number < 0.0),
        (Some((_, default)), _) => xml::same(value, default),
        (_, Some((device, "probability" | "explicit" | "files"))) if ACTIVE_DEVICES.contains(&device) => {
            xml::number(value).is_some_and(|share| share <= 0.0)
        }
        _ if name == "pedestrian.model" => matches!(value, "striping" | "nonInteracting"),
        _ if name.contains("output") || HARMLESS.split_whitespace().any(|start| name.starts_with(start)) => true,
        _ => {
            let known =
                TAKEN.iter().filter_map(|names| names.split(' ').next()).chain(defaults().map(|option| option.0));
            return Err(Error::unknown("option", name, known));
        }
    };
    match name {
        _ if harmless => Ok(()),
        "random" | "abs-rand" => Err(unmodelled(name, value).help("every run repeats: remove it, and vary `--seed`")),
        _ => Err(unmodelled(name, value)),
    }
}
