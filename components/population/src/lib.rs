//! An artificial population for Simbraid, after Miao, Zhu, Lv, Cheng, Chen and Qiu, "A Game-Engine-Based
//! Platform for Modeling and Computing Artificial Transportation Systems" (2011), here called the paper.
//!
//! [`PopulationConfig`] builds a city that never changes: tables, places, lines and invitations to events. A day
//! then moves persons through it, and hands their vehicles to the traffic.

mod city;
mod component;
mod config;
mod curve;
mod day;
mod destinations;
mod machine;
mod metrics;
mod outputs;
mod persons;
mod places;
mod ports;
mod setup;
mod tables;
mod taxis;
mod through;
mod transit;
mod vocabulary;

pub use config::{
    BusSettings, EventSettings, LineMode, LineSettings, OwnMode, PopulationConfig, TableFiles, ThroughSettings,
};
pub use vocabulary::Mode;
