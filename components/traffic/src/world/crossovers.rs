//! Lane changes inside a junction, from one link to the one beside it. Where roads are short, as on
//! many roundabouts, there is nowhere else to make them.

use super::View;
use super::approach::LEAST_OFFSET;
use super::car::Car;
use super::snapshot::Passage;
use crate::driver::Lead;

/// Whether another passage has to come before or after one that changes its link.
enum Order {
    Before,
    After,
    Either,
}

impl View<'_> {
    /// Moves a car's passage to the first link of the `moved` car, if it has room there and can be
    /// given a place among the junction's `passages`.
    pub(super) fn cross_over(&self, car: &Car, moved: &mut Car, passages: &mut [Passage]) -> Option<()> {
        let (old, new) = (&self.network[car.links[0]], &self.network[*moved.links().first()?]);
        let own =
            passages.iter().position(|passage| passage.slot == car.slot && !passage.partial && passage.is_kept())?;
        let driver = self.driver(car);
        let front = passages[own].front * new.length / old.length;
        let to_end = new.length - front;
        let beyond = self.snapshot.tail(new.to).map(|tail| tail.lead(-to_end));
        let can_stop =
            driver.run_out(car.speed) <= (to_end + self.tracks[new.to.index()].length - LEAST_OFFSET).max(0.0);
        let gives_way = new.minor && !self.gates[moved.links[0].index()].signalled;
        if gives_way || !can_stop || beyond.is_some_and(|lead| !driver.is_secure(car.speed, lead)) {
            return None;
        }
        let ours = Passage { previous: passages[own].previous, ..self.passage(moved, driver, 0, front) };
        let (mut earliest, mut latest) = (0, passages.len() - 1);
        for (rank, other) in passages.iter().enumerate().filter(|(rank, other)| *rank != own && other.is_kept()) {
            let among_others = rank - usize::from(rank > own);
            match self.order(&ours, other, rank < own)? {
                Order::Before => earliest = among_others + 1,
                Order::After => latest = latest.min(among_others),
                Order::Either => {}
            }
        }
        let rank = (earliest <= latest).then(|| own.clamp(earliest, latest))?;
        passages[own] = ours;
        if rank > own {
            passages[own..=rank].rotate_left(1)
        } else {
            passages[rank..=own].rotate_right(1)
        }
        moved.held = 1;
        Some(())
    }

    /// Where `other` must stand in the order, so that whichever is later can yield. `None` if neither could.
    fn order(&self, ours: &Passage, other: &Passage, is_earlier: bool) -> Option<Order> {
        let driver = |passage: &Passage| &self.drivers[usize::from(passage.kind.0)];
        if other.to == ours.to || other.from == ours.from {
            let offset = if other.from == ours.from { 0.0 } else { ours.link_length - other.link_length };
            let can_follow = |behind: &Passage, ahead: &Passage, offset: f32| {
                let lead = ahead.lead(behind.front);
                driver(behind).is_secure(behind.speed, Lead { space: lead.space + offset, ..lead })
            };
            return match (can_follow(ours, other, offset), can_follow(other, ours, -offset)) {
                (true, _) => Some(Order::Before),
                (_, true) => Some(Order::After),
                _ => None,
            };
        }
        let conflict = self.network.interior(ours.junction).conflict(ours.number.into(), other.number.into());
        let Some(conflict) = conflict.filter(|it| ours.rear() < it.leave && other.rear() < it.foe_leave) else {
            return Some(Order::Either);
        };
        let can_stop = |passage: &Passage, before: f32| passage.front + driver(passage).run_out(passage.speed) < before;
        match (can_stop(ours, conflict.enter), can_stop(other, conflict.foe_enter)) {
            (true, true) if is_earlier => Some(Order::Before),
            (_, true) => Some(Order::After),
            (true, _) => Some(Order::Before),
            _ => None,
        }
    }
}
