//! Trips from their start to their end, and what is handed to the traffic on the way.

use simbraid_engine::{Result, Text, Value};
use simbraid_roads::RoadId;

use super::{Driven, Mover, Position, Step, Trip, Wake};
use crate::config::OwnMode;
use crate::places::{Kerb, SiteId};
use crate::vocabulary::{Mode, Named, Seconds, State};

/// The index in a person's `parked` of the vehicle that a mode needs.
fn own_vehicle(mode: Mode) -> Option<usize> {
    [Mode::Car, Mode::Bicycle].iter().position(|&one| one == mode)
}

impl Step<'_, '_> {
    /// Begins a trip for a state at a place, perhaps by a given mode, or out of an event.
    pub(super) fn set_out(
        &mut self,
        number: u32,
        (state, to): (State, SiteId),
        given: Option<Mode>,
        leaving: Option<u32>,
    ) -> Result<()> {
        let (mode, journey) = self.choose_mode(number, (state, to), given)?;
        self.end_stay(number)?;
        self.day.tally.trips[mode.index()] += 1;
        let (now, person) = (self.now, self.day.person(number));
        let trip =
            Trip { to, mode, rides: journey.rides, ridden: 0, metres: 0.0, wait: 0, waiting_since: now, leaving };
        (person.state, person.since, person.trip) = (state, now, Some(Box::new(trip)));
        let from = person.site;
        match mode {
            Mode::Bus | Mode::Metro => self.walk_on(number, self.city.places[from].position),
            Mode::Taxi => return self.call_taxi(number),
            Mode::Walk | Mode::Bicycle | Mode::Car => return self.go_alone(number, mode),
        }
        Ok(())
    }

    /// The metres of a straight distance by a mode, and the seconds that they usually take in this weather.
    pub(super) fn usual_way(&self, mode: Mode, distance: f64) -> (f64, Seconds) {
        let (facts, weather) = (&self.city.tables.modes[mode.index()], &self.city.tables.weathers[self.weather]);
        let speed = facts.speed
            * if matches!(mode, Mode::Walk | Mode::Bicycle) { weather.own_speed } else { weather.road_speed };
        (distance * facts.detour, (distance * facts.detour / speed).ceil() as Seconds)
    }

    fn go_alone(&mut self, number: u32, mode: Mode) -> Result<()> {
        let ends @ [from, to] = [self.day.person(number).site, self.day.trip(number).to];
        let (metres, seconds) = self.usual_way(mode, self.city.places.distance(from, to));
        let person = self.day.person(number);
        person.position = if mode == Mode::Walk { Position::OnFoot } else { Position::Driving };
        own_vehicle(mode).into_iter().for_each(|vehicle| person.parked[vehicle] = None);
        self.day.trip(number).metres = metres;
        let kind = match mode {
            Mode::Car => Some("car"),
            Mode::Bicycle => self.city.in_traffic.contains(&OwnMode::Bicycle).then_some("bicycle"),
            _ => self.city.in_traffic.contains(&OwnMode::Walk).then_some("pedestrian"),
        };
        if mode != Mode::Car {
            self.get_away(number, self.now);
        }
        let Some(kind) = kind.filter(|_| from != to) else {
            self.day.wake(self.now + seconds, Wake::Arrive(Mover::Person(number)));
            return Ok(());
        };
        let (id, kerbs) =
            (self.city.residents[number as usize].id.clone(), self.city.places.ends(ends[0], ends[1], number));
        self.send((Mover::Person(number), id, kind), kerbs, seconds)
    }

    /// Hands a mover, with its id and vehicle type, to the traffic. Without one it arrives after `seconds`.
    pub(super) fn send(
        &mut self,
        (mover, id, kind): (Mover, Text, &'static str),
        kerbs: [Kerb; 2],
        seconds: Seconds,
    ) -> Result<()> {
        self.emit_trip(id.clone(), kind, kerbs.map(|kerb| (kerb.road, kerb.along.into())))?;
        if self.has_traffic {
            self.day.in_traffic.insert(id, (mover, seconds));
        } else {
            self.day.wake(self.now + seconds, Wake::Arrive(mover));
        }
        Ok(())
    }

    fn emit_trip(&mut self, id: Text, kind: &'static str, [from, to]: [(RoadId, f64); 2]) -> Result<()> {
        let road = |road: RoadId| Value::from(self.city.places.streets.network()[road].id.clone());
        self.io.emit(self.outputs.trips, [id.into(), road(from.0), road(to.0), kind.into(), from.1.into(), to.1.into()])
    }

    pub(super) fn send_through_traffic(&mut self) -> Result<()> {
        while let Some(through) = self.city.through.as_ref().filter(|_| self.day.through.0 <= self.now as f64) {
            let (due, random) = &mut self.day.through;
            let (roads, kind) = through.draw(random);
            *due = through.next(*due, random);
            let id = format!("{}.through{}", self.city.name, self.day.tally.through_trips);
            self.day.tally.through_trips += 1;
            self.emit_trip(id.into(), kind, roads.map(|road| (road, f64::NAN)))?;
        }
        Ok(())
    }

    /// Takes the traffic's word that a trip is over. Those of others are passed over.
    pub(crate) fn take_arrival(&mut self, id: &str, driven: Driven) -> Result<()> {
        self.day.in_traffic.remove(id).map_or(Ok(()), |(mover, _)| self.arrive(mover, Some(driven)))
    }

    /// The traffic will not make a trip. A driver leaves the vehicle and walks; a bus or taxi takes its usual time.
    pub(crate) fn take_cancellation(&mut self, id: &str) {
        let Some((mover, seconds)) = self.day.in_traffic.remove(id) else { return };
        self.day.tally.cancelled += 1;
        let Mover::Person(number) = mover else { return self.day.wake(self.now + seconds, Wake::Arrive(mover)) };
        let Some(trip) = self.day.persons[number as usize].trip.as_mut() else { return };
        (trip.metres, trip.wait) = (0.0, self.now - trip.waiting_since);
        let mode = self.count_as_walk(number);
        let person = self.day.person(number);
        own_vehicle(mode).into_iter().for_each(|vehicle| person.parked[vehicle] = Some(person.site));
        let from = self.city.places[person.site].position;
        self.get_away(number, self.now);
        self.walk_on(number, from);
    }

    /// Turns a person's trip into a walk, and gives the mode that it had.
    pub(super) fn count_as_walk(&mut self, number: u32) -> Mode {
        let mode = std::mem::replace(&mut self.day.trip(number).mode, Mode::Walk);
        self.day.tally.trips[mode.index()] -= 1;
        self.day.tally.trips[Mode::Walk.index()] += 1;
        mode
    }

    pub(super) fn arrive(&mut self, mover: Mover, driven: Option<Driven>) -> Result<()> {
        match mover {
            Mover::Run(run) => self.reach_stop(run),
            Mover::Taxi(taxi) => self.taxi_arrives(taxi, driven),
            Mover::Person(number) => {
                let trip = self.day.trip(number);
                if trip.ridden < trip.rides.len() {
                    self.join_queue(number);
                    return Ok(());
                }
                if let Some(driven) = driven {
                    (trip.metres, trip.wait) = (driven.metres, driven.delay as Seconds);
                }
                let (mode, away) = (trip.mode, trip.waiting_since + trip.wait);
                self.day.tally.add_drive(driven.filter(|_| mode == Mode::Car));
                self.get_away(number, away);
                self.end_trip(number)
            }
        }
    }

    /// Notes that a person who has come out of an event has left its grounds.
    pub(super) fn get_away(&mut self, number: u32, time: Seconds) {
        let trip = self.day.trip(number);
        if let (Some(event), mode) = (trip.leaving.take(), trip.mode) {
            self.day.tally.crowds[event as usize].leave(mode, time - self.city.events[event as usize].end);
        }
    }

    fn end_trip(&mut self, number: u32) -> Result<()> {
        let person = &mut self.day.persons[number as usize];
        let trip = person.trip.take().expect("whoever arrives is on a trip");
        own_vehicle(trip.mode).into_iter().for_each(|vehicle| person.parked[vehicle] = Some(trip.to));
        let (resident, places) = (&self.city.residents[number as usize], &self.city.places);
        if self.io.is_connected(self.outputs.journeys) {
            let texts =
                [&resident.id, &self.city.stratum_of(number).name, &places[person.site].id, &places[trip.to].id];
            let names = [person.state.name(), trip.mode.name()].map(Value::from);
            let numbers = [person.since as f64, (self.now - person.since) as f64, trip.metres, trip.wait as f64];
            let row =
                texts.map(|text| Value::from(text.clone())).into_iter().chain(names).chain(numbers.map(Value::from));
            self.io.emit(self.outputs.journeys, row.chain([(trip.ridden as u64).into()]))?;
        }
        self.day.tally.end_trip(self.now - person.since);
        self.begin_stay(number, trip.to);
        Ok(())
    }

    fn call_taxi(&mut self, number: u32) -> Result<()> {
        let person = self.day.person(number);
        person.position = Position::AwaitingTaxi;
        let here = self.city.places[person.site].position;
        match self.day.taxis.hail(here, &self.city.places) {
            Some(taxi) => self.fetch(taxi, number),
            None => {
                self.day.taxis.callers.push_back(number);
                Ok(())
            }
        }
    }

    fn fetch(&mut self, taxi: u32, number: u32) -> Result<()> {
        self.day.taxis.all[taxi as usize].fare = Some(number);
        let to = self.day.person(number).site;
        self.drive_taxi(taxi, to).map(drop)
    }

    /// Gives the metres that the drive usually is.
    fn drive_taxi(&mut self, taxi: u32, to: SiteId) -> Result<f64> {
        let from = std::mem::replace(&mut self.day.taxis.all[taxi as usize].site, to);
        let (metres, seconds) = self.usual_way(Mode::Taxi, self.city.places.distance(from, to));
        if from == to {
            self.day.wake(self.now + seconds, Wake::Arrive(Mover::Taxi(taxi)));
        } else {
            self.send(
                (Mover::Taxi(taxi), self.city.taxi_id(taxi), "taxi"),
                self.city.places.ends(from, to, taxi),
                seconds,
            )?;
        }
        Ok(metres)
    }

    fn taxi_arrives(&mut self, taxi: u32, driven: Option<Driven>) -> Result<()> {
        let number = self.day.taxis.all[taxi as usize].fare.expect("only a taxi with a fare drives");
        if self.day.person(number).position == Position::AwaitingTaxi {
            self.day.person(number).position = Position::Taxi(taxi);
            self.get_away(number, self.now);
            let to = self.day.trip(number).to;
            let (metres, trip) = (self.drive_taxi(taxi, to)?, self.day.trip(number));
            (trip.metres, trip.wait) = (metres, self.now - trip.waiting_since);
            return Ok(());
        }
        driven.into_iter().for_each(|driven| self.day.trip(number).metres = driven.metres);
        self.end_trip(number)?;
        match self.day.taxis.callers.pop_front() {
            Some(caller) => self.fetch(taxi, caller),
            None => {
                self.day.taxis.release(taxi, &self.city.places);
                Ok(())
            }
        }
    }
}
