//! What persons do at places: stay, take another state, attend an event.

use simbraid_engine::Result;

use super::{Position, Step, Wake};
use crate::city::City;
use crate::places::SiteId;
use crate::ports;
use crate::vocabulary::{DAY, Named, Seconds, State};

/// For this long before setting out for an event, nobody begins anything else.
const KEPT_FREE: Seconds = 3600;
/// The time that is allowed for getting home first.
const WAY_HOME: Seconds = 1800;

/// What is next for a person at a place: the `change` of the state machine, unless an event comes first.
pub(super) fn next_wake(
    city: &City,
    (person, site): (u32, SiteId),
    change: (Seconds, State),
    now: Seconds,
) -> (Seconds, Wake) {
    match city.next_visit(person, now).filter(|(_, visit)| change.0 > visit.times[0] - KEPT_FREE) {
        Some((_, visit)) if visit.mode.is_some() && site != city.residents[person as usize].home => {
            ((visit.times[0] - WAY_HOME).min(change.0).max(now), Wake::Attend(person))
        }
        Some((_, visit)) => (visit.times[0].max(now), Wake::Attend(person)),
        None => (change.0, Wake::Change(person, change.1)),
    }
}

impl Step<'_, '_> {
    /// Samples a person's next change, for draws that resume at `resumes`.
    fn look_ahead(&mut self, number: u32, resumes: Seconds) {
        let (rhythm, person) = (&self.city.stratum_of(number).rhythm, self.day.person(number));
        let change = rhythm.next_change((person.state, &person.resets), (resumes, self.now + DAY), &mut person.random);
        let (time, wake) = next_wake(self.city, (number, person.site), change, self.now);
        self.day.wake(time, wake);
    }

    pub(super) fn change(&mut self, number: u32, drawn: State) -> Result<()> {
        let present = self.day.person(number).state;
        if drawn == present {
            self.look_ahead(number, self.now);
            return Ok(());
        }
        let state = self.choose_state(number, drawn)?;
        if state == present {
            let extension = self.city.stratum_of(number).rhythm.extension(state, &mut self.day.person(number).random);
            self.look_ahead(number, self.now + extension);
            return Ok(());
        }
        let to = self.choose_place(number, state)?;
        self.set_out(number, (state, to), None, None)
    }

    /// Those whose mode the event gives set out from home, where their vehicles and their lines are.
    pub(super) fn attend(&mut self, number: u32) -> Result<()> {
        let (home, person) = (self.city.residents[number as usize].home, self.day.person(number));
        match self.city.next_visit(number, self.now) {
            Some((_, visit)) if visit.mode.is_some() && person.site != home => {
                self.set_out(number, (State::Physiological, home), None, None)
            }
            Some((index, &visit)) => {
                person.visit = Some(index);
                self.set_out(number, (State::Relax, self.city.events[visit.event as usize].site), visit.mode, None)
            }
            None => {
                self.look_ahead(number, self.now);
                Ok(())
            }
        }
    }

    pub(super) fn release(&mut self, number: u32) -> Result<()> {
        let person = self.day.person(number);
        let visit = self.city.visits[person.visit.take().expect("only a visitor is released") as usize];
        let has_attended = person.since < self.city.events[visit.event as usize].end;
        let home = self.city.residents[number as usize].home;
        self.set_out(number, (State::Physiological, home), visit.mode, has_attended.then_some(visit.event))
    }

    /// Ends the stay of a person who sets out.
    pub(super) fn end_stay(&mut self, number: u32) -> Result<()> {
        let person = &self.day.persons[number as usize];
        self.day.tally.end_stay(person.state, self.now - person.since);
        if self.io.is_connected(self.outputs.activities) {
            self.io.emit(self.outputs.activities, ports::activity(self.city, (number, person), self.now, true))?;
        }
        Ok(())
    }

    /// Begins the stay of a person who has come to the end of a trip.
    pub(super) fn begin_stay(&mut self, number: u32, site: SiteId) {
        let (now, person) = (self.now, &mut self.day.persons[number as usize]);
        (person.site, person.since, person.position) = (site, now, Position::Place);
        person.resets.arrive(person.state, now);
        self.day.tally.in_state[person.state.index()] += 1;
        if let Some(visit) = person.visit.map(|visit| self.city.visits[visit as usize]) {
            self.day.tally.crowds[visit.event as usize].attended +=
                u32::from(now < self.city.events[visit.event as usize].end);
            self.day.wake(visit.times[1].max(now), Wake::Release(number));
        } else {
            let stay = self.city.stratum_of(number).rhythm.stay(person.state, &mut person.random);
            self.look_ahead(number, now + stay);
        }
    }
}
