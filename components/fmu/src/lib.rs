//! Functional Mock-up Units of FMI 2 and FMI 3 as components, and SSP systems of them.

mod archive;
pub mod description;
pub mod package;
mod place;
mod xml;
