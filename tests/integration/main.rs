//! The program and the library as users meet them. One file per topic.

mod commands;
mod demand;
mod examples;
mod generated;
mod logger;
mod mistakes;
mod pipeline_file;
mod project;
mod replay;
mod results;
mod snapshots;
mod sumo;
mod sweep;
