//! The program and the library as users meet them. One file per topic.

mod alerts;
mod bench;
mod bridge;
mod can;
mod changes;
mod commands;
mod coupling;
mod demand;
mod examples;
mod fmu;
mod fmu_commands;
mod fmu_faults;
mod generated;
mod gps;
mod groovenet;
mod logger;
mod mistakes;
mod pipeline_file;
mod project;
mod radio;
mod replay;
mod results;
mod snapshots;
mod ssp;
mod sumo;
mod sweep;
