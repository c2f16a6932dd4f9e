//! The names that files are served under.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Component, Path};

use soc_core::text::fold;

use super::FoundFile;

/// xz and bzip2 cannot be read. They are siblings all the same, so that they are reported.
const COMPRESSED: &[&str] = &[".gz", ".xz", ".zst", ".bz2", ".zip"];

/// The names of the logs that a file of this name could be a rotation of, longest first:
/// `eve.json` for `eve.json.1`, `eve.json.2.gz`, `eve.json-20250301` or `eve.json.old`, and for
/// `eve.1.json` or `eve.2025-03-01-10-00-00.json`, as Zeek and logrotate's `extension` name them.
pub(super) fn logs_of(name: &str) -> impl Iterator<Item = String> {
    let unpacked = COMPRESSED.iter().find_map(|ending| name.strip_suffix(ending));
    let name = unpacked.unwrap_or(name);
    let before_extension = name.rsplit_once('.').into_iter().flat_map(|(stem, extension)| {
        without_suffix(stem).map(move |log| format!("{log}.{extension}"))
    });
    let at_end = without_suffix(name).chain(name.strip_suffix(".old")).chain(unpacked);
    at_end.map(str::to_owned).chain(before_extension)
}

/// Each way to take a rotation's number or time off the end of a name.
fn without_suffix(name: &str) -> impl Iterator<Item = &str> {
    let stem = name.trim_end_matches(|c: char| c.is_ascii_digit() || ".-_:T".contains(c)).len();
    (stem.max(1)..name.len()).rev().filter_map(move |end| {
        let (log, suffix) = name.split_at_checked(end)?;
        let number = suffix.strip_prefix(['.', '-'])?;
        // `feed-2` is another file, where `feed.2` and `feed-20250301` are rotations.
        let fits =
            suffix.starts_with('.') || number.bytes().filter(u8::is_ascii_digit).count() >= 8;
        (fits && number.starts_with(|c: char| c.is_ascii_digit())).then_some(log)
    })
}

/// A relative path with `/` between its parts on every system.
pub(super) fn with_slashes(path: &Path) -> String {
    let parts = path.components().filter(|part| matches!(part, Component::Normal(_)));
    parts.map(|part| part.as_os_str().to_string_lossy()).collect::<Vec<_>>().join("/")
}

/// Renames logs that would share a name by accident: `a/eve.json` and `b/eve.json`, or where
/// folders do not tell them apart, `eve.json (2)`. A configured name always stays.
pub(super) fn disambiguate(files: &mut [FoundFile], is_configured: impl Fn(&FoundFile) -> bool) {
    let mut logs: BTreeMap<String, BTreeMap<&Path, &str>> = BTreeMap::new();
    let mut configured = BTreeSet::new();
    for file in &*files {
        let name = fold(&file.location.name).into_owned();
        if is_configured(file) {
            configured.insert(name);
        } else {
            logs.entry(name).or_default().insert(&file.log, &file.location.name);
        }
    }
    let mut taken: BTreeSet<String> = logs.keys().chain(&configured).cloned().collect();
    let mut renamed = BTreeMap::new();
    for (shared, logs) in &logs {
        // guard: source_names_differ
        if logs.len() == 1 && !configured.contains(shared) {
            continue;
        }
        let all_with = |folders| -> Option<Vec<String>> {
            let names = logs.iter().map(|(log, name)| with_folders(log, name, folders));
            let names: Vec<String> = names.collect::<Option<_>>()?;
            let distinct: BTreeSet<_> = names.iter().map(|name| fold(name).into_owned()).collect();
            (distinct.len() == names.len() && distinct.is_disjoint(&taken)).then_some(names)
        };
        let mut longer = (1..=3).find_map(all_with).unwrap_or_default().into_iter();
        for (log, name) in logs {
            let mut numbered = (1..).map(|number| format!("{name} ({number})"));
            let free =
                longer.next().or_else(|| numbered.find(|name| !taken.contains(&*fold(name))));
            taken.extend(free.iter().map(|name| fold(name).into_owned()));
            renamed.extend(free.map(|name| (log.to_path_buf(), name)));
        }
    }
    for file in files.iter_mut().filter(|file| !is_configured(file)) {
        if let Some(name) = renamed.get(&file.log) {
            file.location.name.clone_from(name);
        }
    }
}

/// The name with this many more of its folders before it, but never the whole path.
fn with_folders(log: &Path, name: &str, folders: usize) -> Option<String> {
    let above = log.ancestors().nth(name.split('/').count() + folders)?;
    above.parent()?;
    Some(with_slashes(log.strip_prefix(above).ok()?))
}
