//! Tests of the sources of trips, of routing and of `mobility`, on generated maps.

mod lists;
mod matrices;
mod mobility;
mod random;
mod rig;
mod routes;
