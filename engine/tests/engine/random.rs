//! Keyed random streams.

use simbraid_engine::*;

/// Stored snapshots depend on these bits. The values were worked out in Python from the definitions.
#[test]
fn keys_and_samplers_give_their_pinned_values() {
    let mut stream = RandomKey::new(42).named("traffic").numbered(7).stream();
    assert_eq!(stream.bits(), 8_791_276_633_767_712_903);
    assert_eq!(stream.uniform(), 0.7053627630824385);
    assert_eq!(stream.below(1000), 361);
    assert_eq!(stream.exponential(), 0.9011246025003973);
    assert_eq!(stream.normal(), -2.802973747906402);
}

#[test]
fn what_one_entity_draws_does_not_depend_on_who_drew_before() {
    let key = RandomKey::new(1).named("radio");
    let draw = |entity: u64| (entity, key.numbered(entity).stream().bits());
    let mut shuffled = [3, 1, 2].map(draw);
    shuffled.sort();
    assert_eq!(shuffled, [1, 2, 3].map(draw));
    assert_ne!(key.named("ab").named("c"), key.named("a").named("bc"));
    assert_ne!(key.numbered(1).numbered(2), key.numbered(2).numbered(1));
}

#[test]
fn the_first_draws_of_neighbouring_keys_are_standard_normal() {
    let draws: Vec<f64> = (0..100_000).map(|entity| RandomKey::new(0).numbered(entity).stream().normal()).collect();
    let mean = |values: &mut dyn Iterator<Item = f64>| values.sum::<f64>() / 1e5;
    // Four standard errors each.
    assert!(mean(&mut draws.iter().copied()).abs() < 0.013);
    assert!((mean(&mut draws.iter().map(|draw| draw * draw)) - 1.0).abs() < 0.018);
    assert!(mean(&mut draws.windows(2).map(|pair| pair[0] * pair[1])).abs() < 0.013);
}
