//! The `groups` section: FMUs that roll back together.

use indexmap::IndexMap;
use simbraid_engine::{Error, ErrorControl, Group, Result, Span};

use super::format::GroupSettings;
use super::tree::Node;
use crate::Diagnostics;

const SHORTEST_STEP: Span = Span::from_nanos(1_000);

pub(super) fn read(
    groups: &IndexMap<String, GroupSettings>,
    root: &Node,
    diagnostics: &mut Diagnostics,
) -> Vec<(String, Group)> {
    let checked = groups.iter().filter_map(|(name, settings)| {
        let group = group(settings).map_err(|error| diagnostics.push(node(root, name, None).report(error)));
        Some((name.clone(), group.ok()?))
    });
    checked.collect()
}

fn group(settings: &GroupSettings) -> Result<Group> {
    let GroupSettings { members, iterate, tolerance, absolute_tolerance, min_step } = settings.clone();
    if members.is_empty() {
        return Err(Error::new("the group has no `members`").help("list them, like `members: [chassis, wheel]`"));
    }
    if [tolerance, absolute_tolerance].into_iter().flatten().any(|one| !(one > 0.0 && one.is_finite())) {
        return Err(Error::new("a tolerance is a number above zero"));
    }
    if tolerance.is_none() && (absolute_tolerance.is_some() || min_step.is_some()) {
        return Err(Error::new("without a `tolerance` the step is not controlled").help("add one, such as 1e-4"));
    }
    let control = tolerance.map(|relative| ErrorControl {
        relative,
        absolute: absolute_tolerance.unwrap_or(relative / 1000.0),
        shortest: min_step.unwrap_or(SHORTEST_STEP).max(Span::from_nanos(1)),
    });
    Ok(Group { members, iterate, control })
}

/// Where a group, or one of its members, is written.
pub(super) fn node<'a>(root: &'a Node, name: &str, member: Option<usize>) -> &'a Node {
    let group = root.get("groups").and_then(|groups| groups.get(name)).unwrap_or(root);
    member.and_then(|index| group.get("members")?.items().get(index)).unwrap_or(group)
}
