//! Walker's alias method (1977). A city has thousands of long lists of weights, which do not fit the processor's cache,
//! and this reads one entry for a draw where a search would read ten.

use simbraid_engine::Random;

/// For each index, the chance of keeping it, and the index to take otherwise.
pub(super) struct Alias(Vec<(f32, u32)>);

impl Alias {
    /// At least one weight must be above 0.
    pub(super) fn new(mut weights: Vec<f64>) -> Self {
        let mean = weights.iter().sum::<f64>() / weights.len() as f64;
        let (mut light, mut heavy): (Vec<_>, Vec<_>) = (0..weights.len()).partition(|&index| weights[index] < mean);
        let mut entries: Vec<_> = (0..weights.len() as u32).map(|index| (1.0, index)).collect();
        while let (Some(lacking), Some(&giving)) = (light.pop(), heavy.last()) {
            entries[lacking] = ((weights[lacking] / mean) as f32, giving as u32);
            weights[giving] -= mean - weights[lacking];
            if weights[giving] < mean {
                light.extend(heavy.pop());
            }
        }
        Self(entries)
    }

    pub(super) fn draw(&self, random: &mut Random) -> usize {
        let index = random.below(self.0.len() as u64) as usize;
        let (keep, other) = self.0[index];
        if random.uniform() < keep.into() { index } else { other as usize }
    }
}

#[cfg(test)]
mod tests {
    use simbraid_engine::RandomKey;

    use super::*;

    #[test]
    fn each_index_has_the_chance_of_its_weight() {
        for seed in 0..50 {
            let random = &mut RandomKey::new(seed).stream();
            let weights: Vec<_> =
                (0..=seed).map(|index| (index % 3 != 1).into()).map(|some: f64| some * random.exponential()).collect();
            let mut chances = vec![0.0; weights.len()];
            for (index, &(keep, other)) in Alias::new(weights.clone()).0.iter().enumerate() {
                chances[index] += f64::from(keep) / weights.len() as f64;
                chances[other as usize] += (1.0 - f64::from(keep)) / weights.len() as f64;
            }
            let sum: f64 = weights.iter().sum();
            assert!(chances.iter().zip(&weights).all(|(chance, weight)| (chance - weight / sum).abs() < 1e-6));
        }
    }
}
