//! A value, or a distribution to draw it from.

use std::sync::Arc;

use simbraid_engine::{Error, RandomKey, Result};
use simbraid_roads::sumo::xml::{LARGEST, Tag, number};

#[derive(Clone)]
pub(super) enum Pick<T> {
    One(T),
    /// Each with the sum of the weights up to and including its own.
    Among(Arc<[(f64, T)]>),
}

impl<T> Pick<T> {
    pub(super) fn among(weighted: Vec<(f64, T)>) -> Result<Self> {
        let mut sum = 0.0;
        let possible = weighted.into_iter().filter(|choice| choice.0 > 0.0).map(|(weight, value)| {
            sum += weight;
            (sum, value)
        });
        match possible.collect::<Arc<[_]>>() {
            all if all.is_empty() => Err(Error::new("the distribution has nothing with a probability above 0")),
            all => Ok(Self::Among(all)),
        }
    }

    pub(super) fn draw(&self, key: RandomKey) -> &T {
        match self {
            Self::One(value) => value,
            Self::Among(all) => {
                let drawn = key.stream().uniform() * all[all.len() - 1].0;
                &all[all.partition_point(|choice| choice.0 <= drawn).min(all.len() - 1)].1
            }
        }
    }

    /// Every value that can be drawn: at least one.
    pub(super) fn all(&self) -> impl Iterator<Item = &T> + Clone {
        let (one, among) = match self {
            Self::One(value) => (Some(value), &[][..]),
            Self::Among(all) => (None, &all[..]),
        };
        one.into_iter().chain(among.iter().map(|choice| &choice.1))
    }
}

/// The weight that an element gives itself in a distribution.
pub(super) fn probability(tag: &Tag) -> Result<Option<f64>> {
    tag.within("probability", 0.0..=LARGEST)
}

/// The members that a distribution lists in the attribute `name`, with any weights that it gives them.
pub(super) fn listed<'a>(tag: &Tag<'a>, name: &str) -> Result<Vec<(&'a str, Option<f64>)>> {
    let ids: Vec<_> = tag.get(name).unwrap_or_default().split_ascii_whitespace().collect();
    let weights = tag.parsed("probabilities", &format!("one weight for each of `{name}`"), |list| {
        let weights = list.split_ascii_whitespace().map(|weight| number(weight).filter(|&weight| weight >= 0.0));
        weights.collect::<Option<Vec<_>>>().filter(|weights| weights.len() == ids.len())
    })?;
    Ok(ids.into_iter().enumerate().map(|(index, id)| (id, weights.as_ref().map(|all| all[index]))).collect())
}
