//! Random streams that depend only on what they are for, never on who drew before.
//!
//! The generator is SplitMix64 (Steele, Lea and Flood, 2014). It and the samplers are written out
//! here because stored snapshots depend on every bit of them.

use serde::{Deserialize, Serialize};

const GOLDEN_GAMMA: u64 = 0x9e37_79b9_7f4a_7c15;

#[inline]
fn mix(mut bits: u64) -> u64 {
    bits = (bits ^ (bits >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    bits = (bits ^ (bits >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    bits ^ (bits >> 31)
}

/// The name of a random stream: the seed, refined by component, purpose and entity.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct RandomKey(u64);

impl RandomKey {
    /// The key that all others of a run derive from.
    pub fn new(seed: u64) -> Self {
        Self(0).numbered(seed)
    }

    /// The key for a purpose, or for an entity by its id.
    pub fn named(self, name: &str) -> Self {
        name.bytes().fold(self.numbered(name.len() as u64), |key, byte| key.numbered(byte.into()))
    }

    /// The key for an entity or a step by its number.
    #[inline]
    pub fn numbered(self, number: u64) -> Self {
        Self(mix(self.0 ^ mix(number.wrapping_add(GOLDEN_GAMMA))))
    }

    /// 64 random bits that belong to this key and another together, at the cost of one draw.
    #[inline]
    pub fn bits_with(self, other: Self) -> u64 {
        mix(self.0 ^ other.0)
    }

    /// The stream with this key, from its first number.
    #[inline]
    pub fn stream(self) -> Random {
        Random(self.0)
    }
}

/// A stream of random numbers, in eight bytes of state.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Random(u64);

impl Random {
    /// 64 random bits.
    #[inline]
    pub fn bits(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(GOLDEN_GAMMA);
        mix(self.0)
    }

    /// Uniform from 0 up to, but not including, 1.
    #[inline]
    pub fn uniform(&mut self) -> f64 {
        (self.bits() >> 11) as f64 / (1_u64 << 53) as f64
    }

    /// A uniform integer below `bound`, with a bias of at most `bound` in 2^64.
    #[inline]
    pub fn below(&mut self, bound: u64) -> u64 {
        ((u128::from(self.bits()) * u128::from(bound)) >> 64) as u64
    }

    /// Exponential with mean 1.
    pub fn exponential(&mut self) -> f64 {
        -libm::log(1.0 - self.uniform())
    }

    /// Normal with mean 0 and deviation 1, by the Box-Muller transform.
    pub fn normal(&mut self) -> f64 {
        (2.0 * self.exponential()).sqrt() * libm::cos(std::f64::consts::TAU * self.uniform())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_generator_gives_the_published_splitmix64_sequence() {
        let mut stream = Random(1_234_567);
        let expected = [6_457_827_717_110_365_317, 3_203_168_211_198_807_973, 9_817_491_932_198_370_423];
        assert_eq!(expected.map(|_| stream.bits()), expected);
    }
}
