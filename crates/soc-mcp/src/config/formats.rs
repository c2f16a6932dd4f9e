//! The folder of the user's own formats.

use std::fs;
use std::path::Path;

use anyhow::Context;

/// The text of each `*.toml` in `folder`, in the order of their names, checked with its samples.
pub(super) fn read(folder: &Path) -> anyhow::Result<Vec<String>> {
    let entries = fs::read_dir(folder).and_then(Iterator::collect::<Result<Vec<_>, _>>);
    let entries =
        entries.with_context(|| format!("cannot read `formats`, {}", folder.display()))?;
    let mut paths: Vec<_> = entries.iter().map(fs::DirEntry::path).collect();
    paths.retain(|path| path.extension().is_some_and(|it| it.eq_ignore_ascii_case("toml")));
    paths.sort();
    let checked = |path: &Path| {
        let text = fs::read_to_string(path)?;
        soc_formats::check_format(&text)?;
        anyhow::Ok(text)
    };
    let named =
        |path: &Path| checked(path).with_context(|| format!("in the format {}", path.display()));
    paths.iter().map(|path| named(path)).collect()
}
