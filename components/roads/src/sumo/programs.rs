//! Signal programs, from a network and its additional files. The last one read for a signal runs.

use rustc_hash::{FxHashMap, FxHashSet};
use simbraid_engine::{Error, Result};
use smol_str::SmolStr;

use super::xml::{Spot, Tag, same};
use crate::network::signal::{Actuation, Light, Phase, SignalPlan};
use crate::network::{LinkId, Network, SignalId};

/// The parameters of an actuated program that only name, draw or log its detectors.
const COSMETIC: [&str; 7] =
    ["show-detectors", "hide-conditions", "extra-detectors", "build-all-detectors", "file", "freq", "passing-time"];
/// Parameters of an actuated program that change it, with their defaults.
const UNMODELLED: [(&str, &str); 4] =
    [("coordinated", "false"), ("vTypes", ""), ("inactive-threshold", "180"), ("detector-length", "0")];

pub(super) struct Program {
    pub(super) name: SmolStr,
    pub(super) spot: Spot,
    pub(super) offset: f64,
    pub(super) actuation: Option<Actuation>,
    /// Their lights are in the order of `linkIndex`.
    pub(super) phases: Vec<Phase>,
    /// Why it cannot run, which matters only if no later program replaces it.
    pub(super) fault: Option<(Spot, Error)>,
}

#[derive(Default)]
pub(super) struct Signal {
    pub(super) id: SmolStr,
    pub(super) programs: Vec<Program>,
    pub(super) installed: Option<SignalId>,
}

#[derive(Default)]
pub(super) struct Programs {
    pub(super) numbers: FxHashMap<SmolStr, u32>,
    pub(super) signals: Vec<Signal>,
    /// The signal and program whose element is open.
    pub(super) open: Option<(usize, usize)>,
    pub(super) in_additional: bool,
}

impl Programs {
    pub(super) fn number_of(&mut self, id: &str) -> u32 {
        if let Some(&number) = self.numbers.get(id) {
            return number;
        }
        self.signals.push(Signal { id: id.into(), ..Signal::default() });
        *self.numbers.entry(id.into()).or_insert(self.signals.len() as u32 - 1)
    }

    /// Takes what concerns signals from any element.
    #[inline]
    pub(super) fn read(&mut self, tag: &Tag) -> Result<()> {
        match (tag.depth, self.open) {
            (0, _) => self.in_additional = tag.name != "net",
            (1, _) if tag.name == "tlLogic" => self.open = Some(self.begin(tag)?),
            (1, _) if tag.name == "wautJunction" => return Err(tag.unmodelled()),
            (1, _) => self.open = None,
            (2, Some((signal, program))) => self.signals[signal].programs[program].add(tag)?,
            _ => {}
        }
        Ok(())
    }

    fn begin(&mut self, tag: &Tag) -> Result<(usize, usize)> {
        let (id, name) = (tag.required("id")?, tag.get("programID").unwrap_or("0"));
        if self.in_additional && !self.numbers.contains_key(id) {
            return Err(Error::unknown("signal", id, self.signals.iter().map(|signal| &signal.id)));
        }
        let number = self.number_of(id) as usize;
        let (programs, offset) = (&mut self.signals[number].programs, tag.time("offset"));
        // Without a type, the element adjusts a program that is already there.
        if let Some(known) = programs.iter().position(|program| program.name == name) {
            if tag.get("type").is_some() {
                return Err(tag.repeated().help("give it another `programID`"));
            }
            programs[known].offset = offset?.unwrap_or(programs[known].offset);
            return Ok((number, known));
        }
        let kind = tag.get("type").unwrap_or("static");
        let fault = match (kind, &offset) {
            (_, Err(_)) if tag.get("offset") == Some("begin") => Some(tag.unmodelled_attribute("offset")),
            (_, Err(error)) => return Err(error.clone()),
            ("static" | "actuated" | "off", _) => None,
            _ => Some(tag.unmodelled_attribute("type").help("`static` and `actuated` programs are modelled")),
        };
        programs.push(Program {
            name: if kind == "off" { kind } else { name }.into(),
            spot: tag.spot(),
            offset: offset.ok().flatten().unwrap_or(0.0),
            actuation: (kind == "actuated").then(Actuation::default),
            phases: Vec::new(),
            fault: fault.map(|fault| (tag.spot(), fault)),
        });
        Ok((number, programs.len() - 1))
    }

    pub(super) fn names(&self) -> FxHashSet<(SmolStr, SmolStr)> {
        let names = |signal: &Signal| -> Vec<_> {
            signal.programs.iter().map(|program| (signal.id.clone(), program.name.clone())).collect()
        };
        self.signals.iter().flat_map(names).collect()
    }

    /// The plan that a signal became, and whether each of its phases lets the link at `index` go.
    pub(super) fn greens(&self, (number, index): (u32, u32)) -> Option<(SignalId, Vec<bool>)> {
        let signal = &self.signals[number as usize];
        let green = |phase: &Phase| !matches!(phase.lights.get(index as usize), Some(Light::Red | Light::Yellow));
        Some((signal.installed?, signal.programs.last()?.phases.iter().map(green).collect()))
    }
}

impl Program {
    fn add(&mut self, tag: &Tag) -> Result<()> {
        let modelled = match (tag.name, &mut self.actuation) {
            ("phase", actuation) => {
                let actuated = actuation.is_some();
                self.phases.push(phase(tag, actuated)?);
                let timing = [("earliestEnd", "-1"), ("latestEnd", "-1"), ("earlyTarget", ""), ("finalTarget", "")];
                match tag.get("next") {
                    _ if !actuated => Ok(()),
                    Some(next) if next.trim().contains(' ') => Err(tag.unmodelled_attribute("next")),
                    _ => tag.refuse(&timing),
                }
            }
            ("param", Some(actuation)) => {
                let (key, value) = (tag.required("key")?, tag.get("value").unwrap_or_default());
                let seconds = || tag.time("value")?.map(|value| value as f32).ok_or_else(|| tag.lacks("value"));
                let changed = UNMODELLED.iter().any(|&(name, default)| name == key && !same(value, default));
                match key {
                    "max-gap" => actuation.max_gap = seconds()?,
                    "detector-gap" => actuation.detector_gap = seconds()?.max(0.0),
                    _ => {}
                }
                // Other keys set one lane's gap or detector, or one link's longest red.
                let for_one = key.contains(':') || super::split_lane_id(key).is_some();
                if changed || for_one && !COSMETIC.contains(&key) { Err(tag.unmodelled()) } else { Ok(()) }
            }
            ("condition" | "assignment" | "function", Some(_)) => Err(tag.unmodelled()),
            _ => Ok(()),
        };
        self.fault = self.fault.take().or_else(|| modelled.err().map(|error| (tag.spot(), error)));
        Ok(())
    }

    pub(crate) fn plan(&self, id: &SmolStr, links: &[(LinkId, usize)], network: &Network) -> Result<SignalPlan> {
        if let Some((spot, error)) = &self.fault {
            return Err(spot.place(error.clone()));
        }
        let needed = links.iter().map(|link| link.1 + 1).max().unwrap_or(0);
        let wrong = |what: String| Err(Error::new(format!("the program of the signal `{id}` {what}")));
        if !self.phases.iter().any(|phase| phase.duration > 0.0) {
            return wrong("has no phase that lasts".into());
        }
        for (number, phase) in self.phases.iter().enumerate() {
            if phase.lights.len() < needed {
                return wrong(format!("needs {needed} lights, but phase {number} has {}", phase.lights.len()));
            }
            if let Some(next) = phase.next.filter(|&next| next >= self.phases.len()) {
                return wrong(format!("has no phase {next} to follow phase {number}"));
            }
        }
        let shown = |phase: &Phase| Phase { lights: links.iter().map(|link| phase.lights[link.1]).collect(), ..*phase };
        Ok(SignalPlan {
            id: id.clone(),
            junction: network[links[0].0].junction,
            links: links.iter().map(|link| link.0).collect(),
            phases: self.phases.iter().map(shown).collect(),
            offset: self.offset,
            actuation: self.actuation,
        })
    }
}

fn phase(tag: &Tag, actuated: bool) -> Result<Phase> {
    let light = |letter| match letter {
        b'G' | b'O' => Some(Light::Protected),
        b'g' | b'o' => Some(Light::Green),
        b'y' | b'Y' => Some(Light::Yellow),
        b'r' | b'u' | b'R' => Some(Light::Red),
        b's' => Some(Light::AfterStopping),
        _ => None,
    };
    let lights = tag.parsed("state", "letters among `rygGsuoO`", |state| state.bytes().map(light).collect())?;
    let duration = tag.time("duration")?.ok_or_else(|| tag.lacks("duration"))?;
    if duration < 0.001 {
        return Err(tag.invalid("duration", "at least a millisecond"));
    }
    let mut phase = Phase::fixed(duration, lights.ok_or_else(|| tag.lacks("state"))?);
    let first = |list: &str| list.split_ascii_whitespace().next().map_or(Some(-1), |next| next.parse::<i32>().ok());
    phase.next = tag.parsed("next", "the index of a phase", first)?.and_then(|next| next.try_into().ok());
    if actuated {
        let bound = |name| Ok(tag.time(name)?.filter(|&seconds| seconds >= 0.0));
        let (least, most) = (bound("minDur")?, bound("maxDur")?);
        let most = most.unwrap_or(if least.is_some() { super::xml::MAX_TIME } else { duration });
        let least = least.unwrap_or(duration).max(0.001);
        phase.range = [least, most.max(least)];
    }
    Ok(phase)
}
