//! The limit on a map's bytes, packed or not.

use simbraid_engine::SizeLimit;

/// The most that is read into memory. A country comes as PBF, which is streamed.
pub(crate) const LIMIT: SizeLimit =
    SizeLimit { what: "a map", least: 16 << 20, most: 2 << 30, advice: "use OSM PBF for more" };
