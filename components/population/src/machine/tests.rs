//! The sampled machine against the rule as the paper states it, one draw a second.

use simbraid_engine::RandomKey;

use super::*;
use crate::vocabulary::HOUR;

/// The literal rule from `now` on, with indexes that may change every second.
fn ticked(indexes: impl Fn(Seconds) -> [f64; 4], mut now: Seconds, random: &mut Random) -> (Seconds, State) {
    let (mut last, mut run) = (usize::MAX, 0);
    while run < 3 {
        let indexes = indexes(now);
        let mut drawn = random.uniform() * indexes.iter().sum::<f64>();
        let mut state = 0;
        while drawn >= indexes[state] && state < 3 {
            drawn -= indexes[state];
            state += 1;
        }
        (last, run, now) = (state, if state == last { run + 1 } else { 1 }, now + 1);
    }
    (now, State::ALL[last])
}

fn sample(count: u64, purpose: &str, draw: impl Fn(&mut Random) -> (Seconds, State)) -> Vec<(Seconds, State)> {
    let mut all: Vec<_> = (0..count).map(|one| draw(&mut RandomKey::new(one).named(purpose).stream())).collect();
    all.sort_unstable();
    all
}

/// The greatest difference in the share that has changed by some time: into each state, and into any.
fn distance(a: &[(Seconds, State)], b: &[(Seconds, State)]) -> f64 {
    let by = |all: &[(Seconds, State)], time, state: Option<State>| {
        let changed = all.iter().take_while(|one| one.0 <= time).filter(|one| state.is_none_or(|state| one.1 == state));
        changed.count() as f64 / all.len() as f64
    };
    let times = a.iter().step_by(a.len() / 100).chain(a.last()).map(|one| one.0);
    let states = || State::ALL.iter().copied().map(Some).chain([None]);
    let cases = times.flat_map(|time| states().map(move |state| (time, state)));
    cases.map(|(time, state)| (by(a, time, state) - by(b, time, state)).abs()).fold(0.0, f64::max)
}

#[test]
fn the_winner_and_the_mean_wait_are_those_of_the_literal_rule() {
    for indexes in [[90.0; 4], [360.0, 30.0, 20.0, 10.0], [200.0, 180.0, 90.0, 0.0], [0.0, 0.0, 5.0, 0.0]] {
        let literal = sample(100_000, "literal", |random| ticked(|_| indexes, 0, random));
        let sampled = sample(100_000, "sampled", |random| three_in_a_row(indexes, random).unwrap());
        let mean = |all: &[(Seconds, State)]| all.iter().map(|one| one.0 as f64).sum::<f64>() / 1e5;
        assert!((mean(&sampled) / mean(&literal) - 1.0).abs() < 0.015, "{indexes:?}");
        for &state in State::ALL {
            let share = |all: &[(Seconds, State)]| all.iter().filter(|one| one.1 == state).count() as f64 / 1e5;
            assert!((share(&sampled) - share(&literal)).abs() < 0.007, "{indexes:?}");
        }
    }
}

#[test]
fn four_equal_indexes_take_21_draws_and_so_would_end_any_activity_within_seconds() {
    // For k equally likely states it is 1 + k + k².
    let sampled = sample(100_000, "sampled", |random| three_in_a_row([90.0; 4], random).unwrap());
    assert!((sampled.iter().map(|one| one.0 as f64).sum::<f64>() / 1e5 - 21.0).abs() < 0.2);
    assert_eq!(sampled[0].0, 3);
    assert!(three_in_a_row([0.0; 4], &mut RandomKey::new(0).stream()).is_none());
}

fn rhythm() -> Rhythm {
    let stay = Stay { median: 3600.0, spread: 0.5, extension: 1800.0, recovery: 6.0 * 3600.0 };
    let curves = [
        vec![(3.0, 360.0), (9.0, 180.0), (18.0, 240.0)],
        vec![(4.0, 0.0), (8.0, 220.0), (14.0, 20.0)],
        vec![(5.0, 10.0), (12.0, 140.0), (21.0, 30.0)],
        vec![(6.0, 20.0), (19.0, 170.0)],
    ];
    Rhythm::new(&curves, None, [stay; 4])
}

#[test]
fn the_next_change_is_that_of_a_person_who_is_ticked_every_second() {
    let (rhythm, mut resets) = (rhythm(), Resets::NEVER);
    resets.arrive(State::Chore, 2 * HOUR);
    for (state, start) in [(State::Physiological, 3 * HOUR), (State::Work, 8 * HOUR), (State::Relax, 19 * HOUR)] {
        let literal = sample(40_000, "literal", |random| {
            let mut now = start;
            loop {
                match ticked(|time| rhythm.indexes(&resets, time), now, random) {
                    (time, winner) if winner == state => now = time + rhythm.extension(state, random),
                    change => return change,
                }
            }
        });
        let sampled =
            sample(40_000, "sampled", |random| rhythm.next_change((state, &resets), (start, 9 * DAY), random));
        // To the minute, which is far finer than any stay.
        let minutes = |all: Vec<(Seconds, State)>| all.into_iter().map(|one| (one.0 / 60, one.1)).collect::<Vec<_>>();
        let distance = distance(&minutes(literal), &minutes(sampled));
        assert!(distance < 0.012, "{state:?}: {distance}");
    }
}

#[test]
fn an_arrival_resets_its_index_which_then_returns_to_the_curve() {
    let (rhythm, mut resets) = (rhythm(), Resets::NEVER);
    resets.arrive(State::Work, 5 * HOUR);
    let work = |resets, time| rhythm.indexes(resets, time)[State::Work.index()];
    assert_eq!(work(&resets, 5 * HOUR), 0.0);
    assert!((work(&resets, 8 * HOUR) - 110.0).abs() < 0.5);
    assert_eq!(work(&resets, 11 * HOUR), work(&Resets::NEVER, 11 * HOUR));
}
