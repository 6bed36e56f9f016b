//! Scripts, transforms and expectations, tested through the engine.

mod columns;
mod decisions;
mod examples;
mod expectations;
mod handlers;
mod imports;
mod instances;
mod language;
mod mistakes;
mod parameters;
mod rig;
mod saving;
mod transform;
