//! What both the reader and the converters must know of the pipeline format.

/// The version of the format that this program reads.
pub(crate) const VERSION: u64 = 1;

/// Whether a component's name cannot have a character. A name is part of port names and of file names.
pub(crate) fn is_not_for_names(character: char) -> bool {
    ".[]/\\:*?\"<>|$".contains(character) || character.is_control()
}
