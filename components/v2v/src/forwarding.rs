//! When a node that holds an alert sends it: GrooveNet's windows, or contention as in ETSI EN 302 636-4-1.

use serde::{Deserialize, Serialize};
use simbraid_engine::{Random, Span, Time};

use crate::config::{Policy, Profile};

/// GrooveNet remembers this many other senders, and doubles a window for up to five of them.
const REMEMBERED: usize = 10;
const MOST_DOUBLINGS: usize = 5;

/// A group's policy, with every default filled in. Times are in nanoseconds.
pub(crate) enum Rule {
    Never,
    Script,
    Contention { min_wait: f64, max_wait: f64, max_distance: f64 },
    Windows(Windows),
}

pub(crate) struct Windows {
    interval: f64,
    jitter: bool,
    first: Option<f64>,
    /// The distances between which the rate falls, and the longest window.
    by_distance: Option<(f64, f64, f64)>,
    /// For how long other senders count, for the load and for the location.
    by_load: Option<Span>,
    by_location: Option<Span>,
}

impl Rule {
    pub fn new(profile: &Profile, has_script: bool) -> Self {
        let (settings, seconds) = (&profile.forwarding, |count: i64| Span::from_nanos(count * 1_000_000_000));
        let policy = settings.policy.unwrap_or(if has_script { Policy::Script } else { Policy::Simple });
        let (is_adaptive, nanos) = (policy == Policy::Adaptive, |span: Span| span.nanos() as f64);
        let uses = |feature: Option<bool>| feature.unwrap_or(is_adaptive);
        let (interval, longest) =
            (settings.interval.unwrap_or(seconds(1)), settings.max_interval.unwrap_or(seconds(5)));
        let ((near, far), (min_wait, max_wait)) = (settings.distances(), settings.waits());
        let by_location =
            if policy == Policy::Groove { Some(interval) } else { uses(settings.by_location).then_some(longest) };
        match policy {
            Policy::None => Self::Never,
            Policy::Script => Self::Script,
            Policy::Contention => {
                let max_distance = settings.max_distance.map_or(1000.0, |distance| distance.0);
                Self::Contention { min_wait: nanos(min_wait), max_wait: nanos(max_wait), max_distance }
            }
            Policy::Simple | Policy::Adaptive | Policy::Groove => Self::Windows(Windows {
                interval: nanos(interval),
                jitter: settings.jitter.unwrap_or(true),
                first: uses(settings.fast_first).then(|| settings.first_window.map_or(500e3, nanos)),
                by_distance: uses(settings.by_distance).then_some((near, far, nanos(longest))),
                by_load: uses(settings.by_load).then(|| settings.load_window.unwrap_or(seconds(5))),
                by_location: by_location.filter(|_| !profile.roadside),
            }),
        }
    }
}

/// A node's part in one alert.
#[derive(Serialize, Deserialize)]
pub(crate) struct Holder {
    /// The frames by which the alert first came; 0 for its originator.
    pub hops: u32,
    pub copies: u32,
    pub sent: u32,
    /// When it sends next; `NEVER` if it does not.
    pub due: Time,
    window_end: Time,
    /// The latest other senders by their serials, each with when it was heard, the oldest first.
    senders: Vec<(u32, Time)>,
    /// When it last heard a sender that was further from the origin than itself.
    outrun_at: Option<Time>,
    random: Random,
}

/// How a copy of an alert came.
#[derive(Clone, Copy)]
pub(crate) struct Arrival {
    pub sender: u32,
    pub distance: f64,
    /// Those of the receiver and of the sender from the alert's origin.
    pub from_origin: f64,
    pub sender_from_origin: f64,
}

impl Holder {
    pub fn new(hops: u32, random: Random, now: Time) -> Self {
        Self {
            hops,
            copies: 0,
            sent: 0,
            due: Time::NEVER,
            window_end: now,
            senders: Vec::new(),
            outrun_at: None,
            random,
        }
    }

    /// Plans anew for a copy that has arrived.
    pub fn hear(&mut self, rule: &Rule, arrival: Arrival, now: Time) {
        self.copies += 1;
        let is_first = self.copies == 1 && self.hops > 0;
        match rule {
            Rule::Never | Rule::Script => {}
            Rule::Contention { min_wait, max_wait, max_distance } if is_first => {
                let wait = max_wait + (min_wait - max_wait) * (arrival.distance / max_distance).min(1.0);
                self.due = now + Span::from_nanos(wait as i64);
            }
            Rule::Contention { .. } => self.due = Time::NEVER,
            Rule::Windows(windows) => {
                if windows.by_load.is_some() {
                    self.senders.retain(|(sender, _)| *sender != arrival.sender);
                    self.senders.drain(..(self.senders.len() + 1).saturating_sub(REMEMBERED));
                    self.senders.push((arrival.sender, now));
                }
                if arrival.sender_from_origin > arrival.from_origin {
                    self.outrun_at = Some(now);
                }
                if is_first {
                    let length = windows.first.unwrap_or_else(|| self.window(windows, arrival.from_origin, now));
                    self.open_window(windows, length);
                }
            }
        }
    }

    /// Whether it sends now that it is due. It plans its next time too.
    pub fn take_turn(&mut self, rule: &Rule, from_origin: f64, now: Time) -> bool {
        self.due = Time::NEVER;
        let Rule::Windows(windows) = rule else { return true };
        self.open_window(windows, self.window(windows, from_origin, now));
        windows.by_location.zip(self.outrun_at).is_none_or(|(horizon, heard)| now - heard > horizon)
    }

    fn window(&self, windows: &Windows, from_origin: f64, now: Time) -> f64 {
        let length = match windows.by_distance {
            Some((_, far, longest)) if from_origin >= far => longest,
            Some((near, far, longest)) if from_origin > near => {
                let share = (from_origin - near) / (far - near);
                1.0 / ((1.0 - share) / windows.interval + share / longest)
            }
            _ => windows.interval,
        };
        let load = self.senders.iter().filter(|(_, heard)| Some(now - *heard) <= windows.by_load).count();
        length * f64::from(1 << load.min(MOST_DOUBLINGS))
    }

    fn open_window(&mut self, windows: &Windows, length: f64) {
        let share = if windows.jitter { self.random.uniform() } else { 1.0 };
        self.due = self.window_end + Span::from_nanos((share * length).round() as i64);
        self.window_end = self.window_end + Span::from_nanos(length.round() as i64);
    }
}
