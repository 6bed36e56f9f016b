//! Functional Mock-up Units of FMI 2 and FMI 3 as components, and SSP systems of them.

mod archive;
mod binding;
mod component;
pub mod description;
mod driver;
#[cfg(unix)]
pub mod isolation;
pub mod package;
mod place;
mod protocol;
pub mod schedule;
pub mod ssp;
mod values;

use simbraid_xml as xml;

pub use component::{FmuConfig, InterfaceType, Log};
pub use package::Package;
pub use protocol::Solver;
