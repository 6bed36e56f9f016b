//! Simbraid.
