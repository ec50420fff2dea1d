//! Which files a caller may touch.

use std::path::{Component, Path, PathBuf};

use pilaster_data::{Result, bail};

use crate::input::STANDARD_INPUT;
use crate::output::STANDARD_OUTPUT;

#[derive(Clone, Copy, Debug)]
pub enum Access<'a> {
    /// The program itself named the file.
    Anywhere,
    /// SQL text named it: only these folders, wherever links lead.
    Within(&'a [PathBuf]),
}

impl Access<'_> {
    /// The path to use for `path`, free of links. A refusal quotes `asked`, and says nothing of what exists.
    pub(crate) fn resolve(self, path: &Path, asked: &str) -> Result<PathBuf> {
        let is_standard = [STANDARD_INPUT, STANDARD_OUTPUT].iter().any(|standard| path == Path::new(standard));
        let real = if is_standard { Some(path.into()) } else { real_path(path) };
        let Access::Within(folders) = self else { return Ok(real.unwrap_or_else(|| path.into())) };
        let inside =
            |real: &PathBuf| folders.iter().filter_map(|folder| real_path(folder)).any(|f| real.starts_with(f));
        match real.filter(inside) {
            Some(real) => Ok(real),
            None => bail!(Forbidden, "SQL may not use \"{asked}\"; list its folder in the Context's allowFiles option"),
        }
    }
}

/// Follows links in the part of `path` that exists. `None` if the rest climbs with `..`, since it may climb anywhere.
fn real_path(path: &Path) -> Option<PathBuf> {
    let path = std::path::absolute(path).ok()?;
    let (existing, real) = path.ancestors().find_map(|ancestor| Some((ancestor, ancestor.canonicalize().ok()?)))?;
    let mut rest = path.strip_prefix(existing).ok()?.components();
    rest.try_fold(real, |real, part| matches!(part, Component::Normal(_)).then(|| real.join(part)))
}
