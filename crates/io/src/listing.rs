//! From paths, globs and folders to a list of files.

use std::path::{Path, PathBuf};

use pilaster_data::memory::check_cancelled;
use pilaster_data::{Result, bail, error};

use crate::input::{STANDARD_INPUT, read_error};
use crate::{Access, Format, Input};

/// Files past this many are opened for each read.
const OPEN_FILES: usize = 128;
const WILDCARDS: [char; 3] = ['*', '?', '['];

/// The files in the order given; those of one glob or folder, by name.
pub(crate) fn open_all(format: Format, paths: &[String], access: Access) -> Result<Vec<Input>> {
    if paths.is_empty() {
        bail!(BadInput, "the list of files is empty");
    }
    let mut inputs = Vec::new();
    for asked in paths {
        for path in expand(format, asked, access)? {
            let real = access.resolve(&path, asked)?;
            inputs.push(Input::open(&path.to_string_lossy(), &real, inputs.len() < OPEN_FILES)?);
        }
    }
    Ok(inputs)
}

fn expand(format: Format, asked: &str, access: Access) -> Result<Vec<PathBuf>> {
    let path = Path::new(if asked == "-" { STANDARD_INPUT } else { asked });
    let is_plain = |path: &&Path| !path.to_string_lossy().contains(WILDCARDS);
    let fixed = path.ancestors().find(is_plain).filter(|fixed| fixed != &Path::new("")).unwrap_or(Path::new("."));
    access.resolve(fixed, asked)?;
    let found = if path.is_dir() {
        let pattern = Path::new(&glob::Pattern::escape(asked)).join("**/*");
        let mut found = matches(&pattern.to_string_lossy(), asked)?;
        found.retain(|file| Format::from_name(&file.to_string_lossy()) == Some(format));
        found
    } else if is_plain(&path) || path.exists() {
        return Ok(vec![path.into()]);
    } else {
        // Whether such a glob matches would tell what lies outside the allowed folders.
        let mut wild = path.iter().skip_while(|part| is_plain(&Path::new(part)));
        if matches!(access, Access::Within(_)) && wild.any(|part| part == "..") {
            bail!(Forbidden, "SQL may not use \"{asked}\": under allowFiles, `..` cannot follow a wildcard");
        }
        matches(asked, asked)?
    };
    if found.is_empty() {
        bail!(Io, "no {} file matches \"{asked}\"", format.title());
    }
    Ok(found)
}

fn matches(pattern: &str, asked: &str) -> Result<Vec<PathBuf>> {
    let options = glob::MatchOptions { require_literal_leading_dot: true, ..glob::MatchOptions::new() };
    let paths = glob::glob_with(pattern, options).map_err(|cause| error!(BadInput, "bad glob \"{asked}\": {cause}"))?;
    let mut files = Vec::new();
    for path in paths {
        check_cancelled()?;
        files.extend(Some(path.map_err(|cause| read_error(asked, cause.into()))?).filter(|path| !path.is_dir()));
    }
    files.sort();
    Ok(files)
}
