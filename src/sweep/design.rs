//! The variants that a `sweep` section asks for, and the seeds with which each is run.

use std::collections::BTreeSet;

use indexmap::IndexMap;
use simbraid_engine::Error;

use super::{RUN_LIMIT, values};
use crate::pipeline::sweep::{Axis, SampleSettings, SweepSettings};
use crate::pipeline::{Entry, Node};
use crate::{Diagnostics, Override};

/// Something that is varied: the list, one key of the grid, or the sample. Each level sets some keys.
type Factor = Vec<Vec<Override>>;

pub(super) struct Design {
    /// Every key that is varied, with the place where it first stands.
    pub keys: IndexMap<String, Entry>,
    factors: Vec<Factor>,
    /// Whether the last factor is a sample.
    is_sampled: bool,
    seeds: Option<Vec<u64>>,
    /// The runs of each variant.
    pub replications: usize,
}

impl Design {
    /// `fixed` holds for every run.
    pub fn read(settings: &SweepSettings, section: &Node, fixed: &[Override]) -> Result<Self, Diagnostics> {
        let mut diagnostics = Diagnostics::default();
        let cases = section.get("list").map(|list| list.items().iter().map(case).collect());
        let mut factors: Vec<Factor> = cases.into_iter().collect();
        for (key, entry) in section.get("grid").into_iter().flat_map(Node::entries) {
            let nodes = match &settings.grid[key] {
                Axis::List(()) => Ok(entry.node.items().to_vec()),
                Axis::Range(range) => {
                    values::of_range(range).map(|all| all.into_iter().map(|one| entry.node.with(one)).collect())
                }
            };
            match nodes {
                Ok(nodes) => factors.push(nodes.into_iter().map(|node| vec![setting(key, entry, node)]).collect()),
                Err(error) => diagnostics.push(entry.node.report(error)),
            }
        }
        if let Some((sample, node)) = settings.sample.as_ref().zip(section.get("sample")) {
            factors.push(draws(sample, node, &mut diagnostics));
        }
        let replications = settings.seeds.as_ref().map(Vec::len).or(settings.replications.map(Into::into));
        let mut design = Self {
            keys: IndexMap::new(),
            factors,
            is_sampled: settings.sample.is_some(),
            seeds: settings.seeds.clone(),
            replications: replications.unwrap_or(1),
        };
        design.find_keys(fixed, &mut diagnostics);
        if let Some((seeds, node)) = settings.seeds.as_ref().zip(section.get("seeds")) {
            let rules = [
                (settings.replications.is_some(), "a sweep has either `seeds` or `replications`"),
                (fixed.iter().any(|one| one.key == "seed"), "`seed` is swept, and so cannot be set as well"),
                (
                    BTreeSet::from_iter(seeds).len() < seeds.len(),
                    "a seed stands twice, which would count one run twice",
                ),
            ];
            rules.iter().filter(|rule| rule.0).for_each(|rule| diagnostics.push(node.report(Error::new(rule.1))));
        }
        if !(1..=RUN_LIMIT).contains(&design.runs()) && diagnostics.list().is_empty() {
            let error = Error::new(format!("a sweep has from 1 to {RUN_LIMIT} runs"));
            diagnostics.push(section.report(error.help("see that no list is empty, or too long")));
        }
        diagnostics.or_ok(Some(design))
    }

    fn find_keys(&mut self, fixed: &[Override], diagnostics: &mut Diagnostics) {
        for factor in &self.factors {
            let mut own = IndexMap::new();
            factor.iter().flatten().for_each(|one| _ = own.entry(&one.key).or_insert(&one.entry));
            for (key, entry) in own {
                let fault = match self.keys.insert(key.clone(), entry.clone()) {
                    _ if key == "seed" => Error::new("seeds are no variants").help("write `seeds` or `replications`"),
                    Some(_) => Error::new(format!("`{key}` is swept twice")),
                    None if fixed.iter().any(|one| one.key == *key) => {
                        Error::new(format!("`{key}` is swept, and so cannot be set as well"))
                    }
                    None => continue,
                };
                diagnostics.push(entry.key.report(fault));
            }
        }
    }

    pub fn variants(&self) -> usize {
        self.factors.iter().fold(1, |count, factor| count.saturating_mul(factor.len()))
    }

    pub fn runs(&self) -> usize {
        self.variants().saturating_mul(self.replications)
    }

    /// What a variant sets. The last factor changes fastest.
    pub fn overrides(&self, variant: usize) -> Vec<Override> {
        let mut period = self.variants();
        let levels = self.factors.iter().flat_map(|factor| {
            period /= factor.len();
            &factor[variant / period % factor.len()]
        });
        levels.cloned().collect()
    }

    /// Few variants, among which is every value that the file writes out, and the first draw.
    pub fn representatives(&self) -> impl Iterator<Item = usize> {
        let written = self.factors.len() - usize::from(self.is_sampled);
        let variant = move |level: usize| {
            self.factors.iter().enumerate().fold(0, |variant, (index, factor)| {
                variant * factor.len() + if index < written { level % factor.len() } else { 0 }
            })
        };
        (0..self.factors[..written].iter().map(Vec::len).max().unwrap_or(1)).map(variant)
    }

    /// The seed of a replication, which is the same in all variants that have the same seed of their own.
    pub fn seed(&self, own: u64, replication: usize) -> u64 {
        self.seeds.as_ref().map_or(own.wrapping_add(replication as u64), |seeds| seeds[replication])
    }
}

fn setting(key: &str, entry: &Entry, node: Node) -> Override {
    Override { key: key.into(), entry: Entry { key: entry.key.clone(), node } }
}

fn case(node: &Node) -> Vec<Override> {
    node.entries().map(|(key, entry)| setting(key, entry, entry.node.clone())).collect()
}

fn draws(sample: &SampleSettings, node: &Node, diagnostics: &mut Diagnostics) -> Factor {
    if sample.count.get() > RUN_LIMIT || sample.values.is_empty() {
        diagnostics.push(node.report(Error::new(format!("a sample has some `values`, and at most {RUN_LIMIT} draws"))));
        return Vec::new();
    }
    let mut levels = vec![Vec::new(); sample.count.get()];
    for (key, entry) in node.get("values").into_iter().flat_map(Node::entries) {
        match values::drawn(sample, key, &entry.node) {
            Ok(nodes) => levels.iter_mut().zip(nodes).for_each(|(level, node)| level.push(setting(key, entry, node))),
            Err(error) => diagnostics.push(entry.node.report(error)),
        }
    }
    levels
}
