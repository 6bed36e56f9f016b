//! Other ways to run a map's signals than by the fixed plans that its import gives.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::build::{install_plan, set_minor_under_signals};
use crate::network::signal::{Actuation, Light, Phase};
use crate::network::{JunctionId, LinkId, Network};

/// The least and the most seconds of an actuated green: netconvert's `tls.min-dur` and `tls.max-dur`.
const ACTUATED_GREEN: [f64; 2] = [5.0, 50.0];

/// How a map's signals run.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum SignalStyle {
    /// As the source gives them; a guessed plan has fixed times.
    #[default]
    Given,
    /// Each green of a fixed plan lasts from 5 to 50 s, for as long as vehicles keep coming.
    Actuated,
    /// GrooveNet's lights: at every junction one street after another has green, with no yellow.
    Rotating,
}

impl Network {
    pub(crate) fn actuate_signals(&mut self) {
        for plan in self.signals.iter_mut().filter(|plan| plan.actuation.is_none()) {
            plan.actuation = Some(Actuation::default());
            for Phase { lights, range, duration, .. } in &mut plan.phases {
                if lights.iter().any(|light| matches!(light, Light::Green | Light::Protected))
                    && !lights.contains(&Light::Yellow)
                {
                    *range = [ACTUATED_GREEN[0].min(*duration), ACTUATED_GREEN[1].max(*duration)];
                }
            }
        }
    }

    /// Replaces every plan. Each street has `green` seconds in turn; roads that share a name are one street.
    pub(crate) fn rotate_signals(&mut self, green: f64) {
        self.signals.clear();
        for junction in (0..self.junctions.len() as u32).map(JunctionId) {
            self.junctions[junction.index()].signal = None;
            let road = |link: LinkId| &self[self[self[link].from].road];
            let street = |link| if road(link).name.is_empty() { &road(link).id } else { &road(link).name };
            let mut streets: Vec<_> = self[junction].links().map(street).collect();
            streets.sort_unstable();
            streets.dedup();
            let phase = |&open| {
                let light = |link| if street(link) == open { Light::Green } else { Light::Red };
                Phase::fixed(green, self[junction].links().map(light).collect())
            };
            let phases: Vec<_> = streets.iter().map(phase).collect();
            if let Some(first) = self[junction].links().next().filter(|_| phases.len() > 1) {
                let id = road(first).id.clone();
                set_minor_under_signals(self, junction, &phases);
                install_plan(self, junction, id, phases).offset = green * f64::from(junction.0 % 100) / 100.0;
            }
        }
    }
}
