//! Paths for pipelines that are written into another folder than their files.

use std::path::{Component, Path, PathBuf};

/// The way from `folder` to a file or folder that exists.
pub(crate) fn relative(file: &Path, folder: &Path) -> Option<String> {
    let real = |path: &Path| if path == Path::new("") { Path::new(".") } else { path }.canonicalize().ok();
    // A link may have another name than its target, and the name tells the format.
    let file = if file.is_dir() { real(file)? } else { real(file.parent()?)?.join(file.file_name()?) };
    let folder = real(folder)?;
    let shared = file.components().zip(folder.components()).take_while(|(a, b)| a == b).count();
    let up = folder.components().skip(shared).map(|_| Component::ParentDir);
    Some(up.chain(file.components().skip(shared)).collect::<PathBuf>().display().to_string())
}
