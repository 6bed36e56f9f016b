//! The folders in an FMU's `binaries`, and which of them this program can load.

use std::env::consts::{ARCH, OS};

use crate::description::Version;

/// The systems in FMI 3's tuples, and the same in FMI 2's names.
const SYSTEMS: [(&str, &str); 3] = [("linux", "linux"), ("darwin", "darwin"), ("windows", "win")];

/// This platform's folders, with the one that a version of the standard prescribes first.
pub(super) fn own(version: Version) -> [String; 2] {
    let system = if OS == "macos" { "darwin" } else { OS };
    let short = SYSTEMS.iter().find(|names| names.0 == system).map_or(system, |names| names.1);
    let (tuple, name) = (format!("{ARCH}-{system}"), format!("{short}{}", usize::BITS));
    // FMI 2's names mostly stand for Intel's processors, so on others the tuple is the better bet.
    if version == Version::Two && ARCH.starts_with("x86") { [name, tuple] } else { [tuple, name] }
}

/// The folder in `binaries` that an entry lies in.
pub(super) fn of(entry: &str) -> Option<&str> {
    Some(entry.strip_prefix("binaries/")?.split_once('/')?.0)
}

/// Whether a folder in `binaries` is named for a platform, and not this one.
pub(super) fn is_foreign(folder: &str, own: &[String]) -> bool {
    let is_platform = SYSTEMS.iter().any(|(system, short)| {
        folder.split('-').nth(1) == Some(system) || matches!(folder.strip_prefix(short), Some("32" | "64"))
    });
    is_platform && !own.iter().any(|own| folder.starts_with(own.as_str()))
}
