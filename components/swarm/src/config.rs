//! The settings of `swarm`, and the mistakes in them.

mod hardware;

use std::collections::BTreeMap;

pub use hardware::{Battery, Drive, DriveModel, Radio, Sensor, SensorModel};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use simbraid_engine::{Angle, Describe, Error, Length, Period, Power, Speed, Time};

const MOST_ROBOTS: usize = 1_000_000;
const MOST_TARGETS: usize = 1_000;
const LARGEST_FIELD: f64 = 1e5;

/// Robots in a walled field. Their minds are other components, which learn only what sensors and radios tell them.
///
/// Each group has a table of its name, and the events `GROUP.done`, `GROUP.reading`, `GROUP.bump` and `GROUP.message`.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct SwarmConfig {
    /// The field's width and height. Its south-west corner is at 0, 0.
    pub size: [Length; 2],
    /// Robots that are alike, by name.
    pub groups: BTreeMap<String, Group>,
    /// Each is a polygon's corners, as `[x, y]` in metres. Two make a thin wall.
    #[serde(default)]
    pub obstacles: Vec<Vec<[f64; 2]>>,
    /// Points without a body that `ideal` sensors can detect, by name.
    #[serde(default)]
    pub targets: BTreeMap<String, Target>,
    /// The time between tables, and between a sensor's measurements. Commands and collisions do not wait for it.
    #[serde(default = "usual_step")]
    pub step: Period,
    /// What stops a robot. The field's edge always does.
    #[serde(default)]
    pub collisions: Collisions,
    /// Runs in synchronous rounds: no `move` begins until all have sensed, and no `done` is told until all have moved.
    #[serde(default)]
    pub rounds: bool,
    /// Robots that fail at set times.
    #[serde(default)]
    pub failures: Vec<Failure>,
}

fn usual_step() -> Period {
    Period::from_millis(100)
}

/// Robots with the same hardware and the same mind. They are named `GROUP_1`, `GROUP_2` and so on.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct Group {
    /// How many there are. Without it, one for each of the `positions`.
    pub count: Option<u32>,
    /// Where the first of them start. The others are placed at random.
    pub positions: Vec<Position>,
    /// Two opposite corners of the rectangle in which they are placed. Without it, the field.
    pub area: Option<[[f64; 2]; 2]>,
    /// That of each one's round body.
    pub radius: Length,
    /// The least gap to other robots when one is placed at random. Without it, its diameter.
    pub spacing: Option<Length>,
    /// The name of a component whose ports are connected to the group's of the same names.
    pub mind: Option<String>,
    /// Whether odometry starts at the true pose, and not at zero.
    pub knows_start: bool,
    /// Its means of locomotion, by name. Without it, an `ideal` one named `main`.
    pub drives: BTreeMap<String, Drive>,
    /// Its sensors, by name.
    pub sensors: BTreeMap<String, Sensor>,
    /// Its radios, by the names of their `v2v` components.
    pub radios: BTreeMap<String, Radio>,
    /// Without one, its energy never ends.
    pub battery: Option<Battery>,
    /// What it draws all the time.
    pub idle_power: Power,
}

impl Default for Group {
    fn default() -> Self {
        let (count, positions, area, spacing, mind, sensors, radios, battery) = Default::default();
        let (radius, idle_power, drives) = (Length(0.05), Power(0.0), [("main".into(), Drive::default())].into());
        Self {
            count,
            positions,
            area,
            radius,
            spacing,
            mind,
            knows_start: false,
            drives,
            sensors,
            radios,
            battery,
            idle_power,
        }
    }
}

/// Where a robot starts.
#[derive(Clone, Copy, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Position {
    /// East.
    pub x: Length,
    /// North.
    pub y: Length,
    /// Counter-clockwise from east.
    #[serde(default)]
    pub heading: Angle,
}

/// A target or a threat.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Target {
    /// The points that it goes through, as `[x, y]` in metres. With one, it stands still.
    pub path: Vec<[f64; 2]>,
    /// How fast it does.
    #[serde(default)]
    pub speed: Speed,
    /// Whether it goes from the last to the first again, for ever.
    #[serde(default)]
    pub repeat: bool,
}

/// What a robot does when it meets something. The collision is logged either way.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct Collisions {
    /// At another robot: `block` or `pass`.
    pub robots: Contact,
    /// At an obstacle: `block` or `pass`.
    pub obstacles: Contact,
}

/// The outcome of a collision.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Contact {
    /// Whoever moves towards the other stops.
    #[default]
    Block,
    /// It goes through.
    Pass,
}

/// A failure that is planned.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Failure {
    /// When.
    pub at: Time,
    /// The id of a robot; or the name of a group, of which some are drawn that still work.
    pub of: String,
    /// How many of a group. Without it, one.
    #[serde(default)]
    pub count: Option<u32>,
}

/// A setting, whether it is right, and the rule for it.
type Rule = (&'static str, bool, &'static str);

fn require(prefix: &str, rules: impl IntoIterator<Item = Rule>, describe: &mut Describe) {
    for (setting, _, rule) in rules.into_iter().filter(|rule| !rule.1) {
        describe.problem(format!("{prefix}.{setting}").trim_matches('.'), Error::new(rule));
    }
}

/// Whether a script can use it as a field's name.
fn is_name(name: &str) -> bool {
    name.starts_with(char::is_alphabetic) && name.chars().all(|it| it.is_alphanumeric() || matches!(it, '_' | '-'))
}

impl Group {
    pub(crate) fn len(&self) -> usize {
        self.count.map_or(self.positions.len(), |count| count as usize)
    }
}

impl SwarmConfig {
    fn check_group(&self, name: &str, group: &Group, describe: &mut Describe) {
        let is_inside = |[x, y]: &[f64; 2]| (0.0..=self.size[0].0).contains(x) && (0.0..=self.size[1].0).contains(y);
        let (prefix, minds) =
            (format!("groups.{name}"), self.groups.values().filter(|it| it.mind.is_some() && it.mind == group.mind));
        let rules = [
            ("", is_name(name), "a group's name is a letter, and then letters, digits, `_` or `-`"),
            ("", !RESERVED.contains(&name), "a group cannot have the name of one of the swarm's own ports"),
            ("", group.count.is_some() || !group.positions.is_empty(), "the group needs a `count` or `positions`"),
            ("count", group.len() >= group.positions.len(), "there are more `positions` than that"),
            ("radius", (1e-3..=100.0).contains(&group.radius.0), "a radius is from 1mm to 100m"),
            ("spacing", group.spacing.is_none_or(|gap| gap.0 >= 0.0), "a gap cannot be negative"),
            ("area", group.area.iter().flatten().all(is_inside), "the area must lie within the field"),
            ("idle_power", group.idle_power.0 >= 0.0, "a power cannot be negative"),
            ("mind", minds.count() <= 1, "each group needs a component of its own, though they may run one file"),
        ];
        require(&prefix, rules, describe);
        group.drives.iter().for_each(|(name, it)| require(&format!("{prefix}.drives.{name}"), it.rules(), describe));
        group.radios.iter().for_each(|(name, it)| require(&format!("{prefix}.radios.{name}"), it.rules(), describe));
        group.battery.iter().for_each(|it| require(&format!("{prefix}.battery"), it.rules(), describe));
        for (name, sensor) in &group.sensors {
            let prefix = format!("{prefix}.sensors.{name}");
            require(&prefix, sensor.rules(self.step), describe);
            require(
                &prefix,
                [("", is_name(name), "a sensor's name is a letter, and then letters, digits or `_`")],
                describe,
            );
            let kinds = || ["robots", "targets"].into_iter().chain(self.groups.keys().map(String::as_str));
            for unknown in sensor.detects.iter().flatten().filter(|word| kinds().all(|kind| kind != *word)) {
                describe.problem(&format!("{prefix}.detects"), Error::unknown("group", unknown, kinds()));
            }
        }
    }

    pub(crate) fn check(&self, describe: &mut Describe) {
        let is_near = |points: &[[f64; 2]]| points.as_flattened().iter().all(|it| it.abs() <= 2.0 * LARGEST_FIELD);
        let rules = [
            (
                "size",
                self.size.iter().all(|side| (0.01..=LARGEST_FIELD).contains(&side.0)),
                "a side is from 1cm to 100km",
            ),
            ("groups", !self.groups.is_empty(), "a swarm needs a group, such as `{scouts: {count: 7}}`"),
            (
                "groups",
                self.groups.values().map(Group::len).sum::<usize>() <= MOST_ROBOTS,
                "there can be a million robots at most",
            ),
            ("targets", self.targets.len() <= MOST_TARGETS, "there can be 1,000 targets at most"),
        ];
        require("", rules, describe);
        self.groups.iter().for_each(|(name, group)| self.check_group(name, group, describe));
        for (number, corners) in self.obstacles.iter().enumerate() {
            let rules = [
                ("", corners.iter().any(|it| *it != corners[0]), "an obstacle needs two different points or more"),
                ("", is_near(corners), "a point is over 200km away"),
            ];
            require(&format!("obstacles.{number}"), rules, describe);
        }
        for (name, Target { path, speed, .. }) in &self.targets {
            let rules = [
                ("path", !path.is_empty() && is_near(path), "a path needs one point or more, each within 200km"),
                ("speed", speed.0 > 0.0 || path.len() <= 1, "a target with several points needs a `speed` above zero"),
            ];
            require(&format!("targets.{name}"), rules, describe);
        }
        for (number, failure) in self.failures.iter().enumerate() {
            let rules = [
                ("at", failure.at >= describe.clock().start, "that is before the run's start"),
                (
                    "count",
                    failure.count.is_none() || self.groups.contains_key(&failure.of),
                    "a `count` is only for a group",
                ),
            ];
            require(&format!("failures.{number}"), rules, describe);
        }
    }
}

/// Groups cannot have these names.
pub(crate) const RESERVED: [&str; 7] = ["robots", "targets", "collisions", "deaths", "locomotion", "sensing", "energy"];
