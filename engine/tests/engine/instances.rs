//! One instance for each row of a table.

use simbraid_engine::*;

fn table(keys: &[u64]) -> Table {
    Table::new(keys.to_vec(), [Column::Text(keys.iter().map(|key| format!("car{key}").into()).collect()).into()])
}

/// Follows a table, and counts in each instance the tables that it was in.
fn follow(instances: &mut Instances<i64>, keys: &[u64]) -> Vec<(Lifecycle, u64, i64)> {
    let mut changes = Vec::new();
    instances
        .follow(&table(keys), |change, _, instance| {
            changes.push((change, instance.key, instance.state));
            Ok(())
        })
        .unwrap();
    instances.slots().to_vec().into_iter().for_each(|slot| instances[slot].state += 1);
    changes
}

#[test]
fn instances_are_bound_in_key_order_and_reset_before_their_slots_are_reused() {
    let mut instances = Instances::default();
    assert_eq!(follow(&mut instances, &[5, 2]), [(Lifecycle::Bound, 2, 0), (Lifecycle::Bound, 5, 0)]);
    let slot = instances.route("car2");
    assert_eq!(follow(&mut instances, &[7, 5]), [(Lifecycle::Left, 2, 1), (Lifecycle::Bound, 7, 0)]);
    assert_eq!((instances.route("car2"), instances.route("car7")), (None, slot));
    assert_eq!(instances[instances.route("car5").unwrap()].row, 1);

    let counts = Column::Int(instances.slots().iter().map(|&slot| instances[slot].state).collect());
    let gathered = instances.gather([counts]);
    assert_eq!(
        (gathered.keys(), gathered.ids(), gathered.column(1).ints()),
        (&[5, 7][..], &["car5".into(), "car7".into()][..], &[2, 1][..])
    );
}

#[test]
fn a_restored_pool_routes_and_follows_as_the_original_would() {
    let mut instances = Instances::default();
    follow(&mut instances, &[1, 2, 3]);
    follow(&mut instances, &[1, 3]);
    let mut restored: Instances<i64> = state::decode(&state::encode(&instances).unwrap()).unwrap();
    assert_eq!((restored.route("car2"), restored.route("car3")), (None, Some(2)));
    assert_eq!(follow(&mut restored, &[3, 4]), [(Lifecycle::Left, 1, 2), (Lifecycle::Bound, 4, 0)]);
}
