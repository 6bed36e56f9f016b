//! Road traffic and its demand for Simbraid.
