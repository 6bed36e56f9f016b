//! Road maps for Simbraid.
