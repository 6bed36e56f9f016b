//! Buses and trains from stop to stop, and their riders.

use simbraid_engine::{Result, Text, Value};
use simbraid_roads::Point;

use super::{Mover, Position, Run, RunId, Step, Wake};
use crate::city::City;
use crate::config::LineMode;
use crate::transit::{DWELL, Ride, Route};
use crate::vocabulary::{HOUR, Mode, Seconds};

/// A bus stands for this long, and a second more for each rider who gets on or off.
const DOORS: Seconds = 5;
/// When no run is due for this long, riders give up and walk.
const PATIENCE: Seconds = 2 * HOUR + 60;

impl City {
    fn route(&self, run: RunId) -> &Route {
        &self.transit.routes[run.0 as usize]
    }

    pub(crate) fn run_id(&self, run: RunId) -> Text {
        format!("{}.{}.{}", self.name, self.route(run).name, run.1).into()
    }
}

impl Step<'_, '_> {
    /// Walks to the stop of the next ride or, if none is left, to the trip's end.
    pub(super) fn walk_on(&mut self, number: u32, from: Point) {
        let trip = self.day.trip(number);
        let stop = |ride: &Ride| self.city.transit.routes[ride.route as usize].stops[ride.board as usize].position;
        let to = trip.rides.get(trip.ridden).map_or(self.city.places[trip.to].position, stop);
        let (metres, seconds) = self.usual_way(Mode::Walk, from.distance(to));
        self.day.trip(number).metres += metres;
        self.day.person(number).position = Position::OnFoot;
        self.day.wake(self.now + seconds, Wake::Arrive(Mover::Person(number)));
    }

    pub(super) fn join_queue(&mut self, number: u32) {
        let trip = self.day.trip(number);
        let Ride { route, board: stop, .. } = trip.rides[trip.ridden];
        trip.waiting_since = self.now;
        self.day.person(number).position = Position::Stop { route, stop };
        self.day.platforms[route as usize][stop as usize].queue.push_back(number);
        self.give_up((route as usize, stop as usize), false);
    }

    /// Those who wait walk this ride instead: after the last run, or when one has been `full` and their whole wait
    /// would be longer than the walk.
    fn give_up(&mut self, (route, stop): (usize, usize), full: bool) {
        let platform = &mut self.day.platforms[route][stop];
        let next = self.city.transit.routes[route].due(platform.next_run, stop).max(self.now);
        let is_closed = next > self.now + PATIENCE;
        if platform.queue.is_empty() || !(full || is_closed) {
            return;
        }
        let mut queue = std::mem::take(&mut platform.queue);
        queue.retain(|&number| {
            let (stops, trip) = (&self.city.transit.routes[route].stops, self.day.trip(number));
            let (here, there) = (stops[stop].position, stops[trip.rides[trip.ridden].alight as usize].position);
            let since = trip.waiting_since;
            if !is_closed && next - since <= self.usual_way(Mode::Walk, here.distance(there)).1 {
                return true;
            }
            let trip = self.day.trip(number);
            trip.rides.remove(trip.ridden);
            trip.wait += self.now - since;
            if trip.rides.is_empty() {
                self.count_as_walk(number);
            }
            self.day.tally.stranded += 1;
            self.get_away(number, self.now);
            self.walk_on(number, here);
            false
        });
        self.day.platforms[route][stop].queue = queue;
    }

    pub(super) fn start_run(&mut self, id: RunId) -> Result<()> {
        let next = RunId(id.0, id.1 + 1);
        self.day.wake(self.city.route(id).due(next.1.into(), 0), Wake::Start(next));
        self.day.runs.insert(id, Run { stop: 0, riders: Vec::new(), alighted: 0 });
        self.leave_stop(id)
    }

    fn run(&mut self, id: RunId) -> &mut Run {
        self.day.runs.get_mut(&id).expect("a run is listed until its last stop")
    }

    /// Takes on those who have waited longest, as far as there is room, and makes for the next stop.
    pub(super) fn leave_stop(&mut self, id: RunId) -> Result<()> {
        let (stop, load) = (self.run(id).stop as usize, self.run(id).riders.len());
        let platform = &mut self.day.platforms[id.0 as usize][stop];
        let room = self.city.route(id).capacity as usize - load;
        let boarding: Vec<_> = platform.queue.drain(..room.min(platform.queue.len())).collect();
        let left_behind = platform.queue.len();
        platform.next_run += 1;
        for &number in &boarding {
            let trip = self.day.trip(number);
            let wait = self.now - trip.waiting_since;
            trip.wait += wait;
            let alight = trip.rides[trip.ridden].alight;
            self.run(id).riders.push((number, alight));
            self.day.person(number).position = Position::Aboard(id);
            self.day.tally.board(wait);
            self.get_away(number, self.now);
        }
        self.day.tally.left_behind += left_behind as u64;
        self.report_halt(id, boarding.len(), left_behind)?;
        self.give_up((id.0 as usize, stop), left_behind > 0);
        let route = self.city.route(id);
        let seconds = route.driving_time(stop + 1);
        match (route.stops[stop].kerb, route.stops[stop + 1].kerb) {
            (Some(from), Some(to)) => self.send((Mover::Run(id), self.city.run_id(id), "bus"), [from, to], seconds),
            _ => {
                self.day.wake(self.now + seconds, Wake::Arrive(Mover::Run(id)));
                Ok(())
            }
        }
    }

    /// Lets riders off. It leaves again when they and those who wait have passed its doors, but not ahead of its time.
    pub(super) fn reach_stop(&mut self, id: RunId) -> Result<()> {
        let stop = self.run(id).stop + 1;
        let mut riders = std::mem::take(&mut self.run(id).riders);
        let alighting: Vec<_> = riders.extract_if(.., |rider| rider.1 == stop).map(|rider| rider.0).collect();
        for &number in &alighting {
            let (stops, trip) = (&self.city.route(id).stops, self.day.trip(number));
            trip.metres += stops[stop as usize].distance - stops[trip.rides[trip.ridden].board as usize].distance;
            trip.ridden += 1;
            self.walk_on(number, stops[stop as usize].position);
        }
        let room = self.city.route(id).capacity as usize - riders.len();
        *self.run(id) = Run { stop, riders, alighted: alighting.len() };
        let (route, stop) = (self.city.route(id), stop as usize);
        if stop + 1 == route.stops.len() {
            self.report_halt(id, 0, 0)?;
            self.day.runs.remove(&id);
            return Ok(());
        }
        let passing = alighting.len() + room.min(self.day.platforms[id.0 as usize][stop].queue.len());
        let dwell = if route.mode == LineMode::Bus { DOORS + passing as Seconds } else { DWELL };
        self.day.wake(route.due(id.1.into(), stop).max(self.now + dwell), Wake::Leave(id));
        Ok(())
    }

    fn report_halt(&mut self, id: RunId, boarded: usize, left_behind: usize) -> Result<()> {
        if !self.io.is_connected(self.outputs.halts) {
            return Ok(());
        }
        let (route, run) = (self.city.route(id), &self.day.runs[&id]);
        let stop = &route.stops[run.stop as usize];
        let is_last = run.stop as usize + 1 == route.stops.len();
        let delay = self.now - route.due(id.1.into(), run.stop as usize) + if is_last { DWELL } else { 0 };
        let texts = [self.city.run_id(id), route.name.clone(), stop.name.clone()].map(Value::from);
        let numbers = [stop.position.x, stop.position.y, delay as f64].map(Value::from);
        let counts = [run.alighted, boarded, run.riders.len(), left_behind].map(|count| Value::from(count as u64));
        self.io.emit(self.outputs.halts, texts.into_iter().chain(numbers).chain(counts))
    }
}
