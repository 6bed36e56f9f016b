//! Rhai scripts and expressions for Simbraid. No other crate knows Rhai.
//!
//! - [`ScriptConfig`]: a component whose ports and behaviour are written in a script.
//! - [`TransformConfig`]: filters, derives and aggregates rows with expressions.
//! - [`Expectation`]: a condition on the final metrics of a run.
//!
//! All three compute through one set of kernels, so an expression gives the same bits in each of
//! them, whether on one value or on a column. `docs/scripts.md` is the users' manual.

mod expectation;
mod expression;
mod host;
mod kernels;
mod script;
mod source;
mod transform;

pub use expectation::{Expectation, Verdict};
pub use script::ScriptConfig;
pub use transform::{Derived, TransformConfig};
