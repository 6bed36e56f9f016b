//! Finds the syntax errors of a file. Rhai stops at the first, so each function is parsed by itself.

use std::ops::Range;

use rhai::Position;
use simbraid_engine::Error;

use crate::host::PARSER;
use crate::host::fault::syntax;
use crate::source::{Part, Source};

/// The first error of each function and, `with_top_level`, of each stretch between functions.
pub(super) fn errors(source: &Source, with_top_level: bool) -> Vec<(Error, Position)> {
    let len = source.chars.len();
    // Functions do not nest, so each `fn` begins one even if a brace is missing before it.
    let starts: Vec<usize> = (0..len).filter(|&at| source.has_word(at, "fn")).chain([len]).collect();
    let (mut found, mut done) = (Vec::new(), 0);
    for (index, &start) in starts.iter().enumerate() {
        if with_top_level {
            found.extend(first_error(source, done..without_private(source, done..start)));
        }
        if let Some(&next) = starts.get(index + 1) {
            let function = start
                ..closing_brace(source, start..next)
                    .map_or_else(|| without_private(source, start..next), |brace| brace + 1);
            let error = first_error(source, function.clone());
            // After a mistake its end is in doubt, and so is what follows.
            done = if error.is_some() { next } else { function.end };
            found.extend(error);
        }
    }
    found
}

/// The end of a stretch, less the `private` of the function that follows.
fn without_private(source: &Source, stretch: Range<usize>) -> usize {
    stretch.clone().rfind(|&at| source.has_word(at, "private")).unwrap_or(stretch.end)
}

fn closing_brace(source: &Source, stretch: Range<usize>) -> Option<usize> {
    let mut depth = 0;
    stretch.filter(|&at| source.parts[at] == Part::Code).find(|&at| {
        depth += i32::from(source.chars[at] == '{') - i32::from(source.chars[at] == '}');
        source.chars[at] == '}' && depth == 0
    })
}

fn first_error(source: &Source, stretch: Range<usize>) -> Option<(Error, Position)> {
    let text: String = source.chars[stretch.clone()].iter().collect();
    let error = PARSER.compile(text.trim_end()).err()?;
    let piece = Source::new(text.trim_end());
    let offset = piece.index(error.position()).unwrap_or(piece.chars.len());
    Some((syntax(&error, &piece), source.position(stretch.start + offset)))
}
