//! The engine's behaviour, through its public interface. One file per topic.

mod decisions;
mod ending;
mod instances;
mod intervals;
mod loops;
mod mock;
mod planning;
mod ports;
mod random;
mod reference;
mod scheduling;
mod sharing;
mod units;
