//! Checks each person's own position against the lists of the places, stops and vehicles.

use super::{Day, Mover, Position, Wake};

impl Day {
    /// How many persons are not on exactly one list, or are on one that their position does not name.
    pub(crate) fn lost(&self) -> u64 {
        let mut sightings = vec![0_u8; self.persons.len()];
        let mut see = |person: u32, possible: &[Position]| {
            let agrees = possible.contains(&self.persons[person as usize].position);
            sightings[person as usize] = sightings[person as usize].saturating_add(if agrees { 1 } else { 2 });
        };
        let on_the_way = self.in_traffic.values().map(|entry| Wake::Arrive(entry.0));
        for wake in self.agenda.all().chain(on_the_way) {
            match wake {
                Wake::Change(person, _) | Wake::Attend(person) | Wake::Release(person) => {
                    see(person, &[Position::Place])
                }
                Wake::Arrive(Mover::Person(person)) => see(person, &[Position::OnFoot, Position::Driving]),
                // A vehicle that nothing will move on has lost its riders.
                Wake::Arrive(Mover::Taxi(taxi)) => {
                    let fare = self.taxis.all[taxi as usize].fare;
                    fare.into_iter().for_each(|person| see(person, &[Position::AwaitingTaxi, Position::Taxi(taxi)]));
                }
                Wake::Arrive(Mover::Run(run)) | Wake::Leave(run) => {
                    self.runs
                        .get(&run)
                        .iter()
                        .flat_map(|run| &run.riders)
                        .for_each(|&(rider, _)| see(rider, &[Position::Aboard(run)]));
                }
                Wake::Start(_) => {}
            }
        }
        self.taxis.callers.iter().for_each(|&caller| see(caller, &[Position::AwaitingTaxi]));
        for (route, platforms) in (0..).zip(&self.platforms) {
            for (stop, platform) in (0..).zip(platforms) {
                platform.queue.iter().for_each(|&person| see(person, &[Position::Stop { route, stop }]));
            }
        }
        sightings.into_iter().filter(|&count| count != 1).count() as u64
    }
}
