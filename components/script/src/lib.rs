//! Rhai scripts and expressions for Simbraid.
