//! One instance per entity: a pool that follows the rows of a table.

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use crate::{Column, LazyColumn, Result, Table, Text};

/// A pooled instance, and the entity that it is bound to.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Instance<T> {
    /// The entity's key.
    pub key: u64,
    /// The entity's id.
    pub id: Text,
    /// The entity's row in the table that was last followed; while it leaves, in the one before.
    pub row: usize,
    /// The instance's own state.
    pub state: T,
}

/// What happens to an instance when the table changes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Lifecycle {
    /// Its entity appeared. The state is `T::default()`.
    Bound,
    /// Its entity left. The state is reset afterwards.
    Left,
}

/// Instances for the rows of an entity table. They are visited in the order of their keys, and are
/// known by a slot that stays the same while they are bound. Slots are reused, and the pool grows
/// on demand.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(from = "Pool<T>", into = "Pool<T>", bound(serialize = "T: Clone + Serialize"))]
pub struct Instances<T> {
    pool: Pool<T>,
    by_key: FxHashMap<u64, usize>,
    by_id: FxHashMap<Text, usize>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
struct Pool<T> {
    slots: Vec<Instance<T>>,
    bound: Vec<usize>,
    free: Vec<usize>,
}

impl<T> From<Pool<T>> for Instances<T> {
    fn from(pool: Pool<T>) -> Self {
        let bound = || pool.bound.iter().filter_map(|&slot| Some((pool.slots.get(slot)?, slot)));
        let by_key = bound().map(|(instance, slot)| (instance.key, slot)).collect();
        let by_id = bound().map(|(instance, slot)| (instance.id.clone(), slot)).collect();
        Self { pool, by_key, by_id }
    }
}

impl<T> From<Instances<T>> for Pool<T> {
    fn from(instances: Instances<T>) -> Self {
        instances.pool
    }
}

impl<T: Default> Instances<T> {
    /// Follows a newly published table. `notify` gets the slot and instance of each entity that
    /// left, and then of each that appeared.
    pub fn follow(
        &mut self,
        table: &Table,
        mut notify: impl FnMut(Lifecycle, usize, &mut Instance<T>) -> Result<()>,
    ) -> Result<()> {
        let Pool { slots, bound, free } = &mut self.pool;
        let mut present = vec![false; slots.len()];
        let mut appeared = Vec::new();
        for (row, key) in table.keys().iter().enumerate() {
            match self.by_key.get(key) {
                Some(&slot) => (slots[slot].row, present[slot]) = (row, true),
                None => appeared.push((*key, row)),
            }
        }
        for slot in bound.extract_if(.., |slot| !present[*slot]) {
            let instance = &mut slots[slot];
            notify(Lifecycle::Left, slot, instance)?;
            instance.state = T::default();
            self.by_key.remove(&instance.key);
            self.by_id.remove(&instance.id);
            free.push(slot);
        }
        appeared.sort_unstable();
        for &(key, row) in &appeared {
            let instance = Instance { key, id: table.ids()[row].clone(), row, state: T::default() };
            let slot = free.pop().unwrap_or(slots.len());
            self.by_key.insert(key, slot);
            self.by_id.insert(instance.id.clone(), slot);
            match slots.get_mut(slot) {
                Some(pooled) => *pooled = instance,
                None => slots.push(instance),
            }
            bound.push(slot);
            notify(Lifecycle::Bound, slot, &mut slots[slot])?;
        }
        if !appeared.is_empty() {
            bound.sort_by_key(|&slot| slots[slot].key);
        }
        Ok(())
    }
}

impl<T> Instances<T> {
    /// The slots of the bound instances, in the order of their keys.
    pub fn slots(&self) -> &[usize] {
        &self.pool.bound
    }

    /// The slot that an event for this id is routed to; `None` if the entity is not there.
    pub fn route(&self, id: &str) -> Option<usize> {
        self.by_id.get(id).copied()
    }

    /// A table of the bound instances, with each of `columns` made from them in key order.
    pub fn gather(&self, columns: impl IntoIterator<Item = Column>) -> Table {
        let keys: Vec<u64> = self.slots().iter().map(|&slot| self[slot].key).collect();
        let ids = Column::Text(self.slots().iter().map(|&slot| self[slot].id.clone()).collect());
        Table::new(keys, [ids].into_iter().chain(columns).map(LazyColumn::from))
    }
}

impl<T> std::ops::Index<usize> for Instances<T> {
    type Output = Instance<T>;

    fn index(&self, slot: usize) -> &Instance<T> {
        &self.pool.slots[slot]
    }
}

impl<T> std::ops::IndexMut<usize> for Instances<T> {
    fn index_mut(&mut self, slot: usize) -> &mut Instance<T> {
        &mut self.pool.slots[slot]
    }
}
