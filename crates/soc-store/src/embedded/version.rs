//! Names an index by all that its content depends on, besides the files.

use soc_core::record::Key;

use crate::FileSource;

/// Raise this whenever the same files would be indexed to other bytes: when the layout of a segment
/// or the manifest changes, or a record's fields, or what the reader makes of a file. An index of
/// another version is never opened. The test `format` fails until this is raised.
const FORMAT_VERSION: u32 = 7;

/// The name of an index's folder is `PATHS-vVERSION-CONTENT`, then `-NAMES` if a source has a name.
pub(super) struct IndexName {
    /// A digest of the sources' paths.
    paths: u64,
    /// A digest of the paths and the settings, with which the names of unversioned indexes start.
    unversioned: u64,
    /// A digest of all that decides what is written for those paths.
    pub(super) content: u64,
    /// A digest of the sources' names, which decide which copy of a record is served.
    names: Option<u64>,
}

impl IndexName {
    /// A source's `stale_after` is left out, as nothing that is written depends on it.
    pub(super) fn new(sources: &[FileSource]) -> Self {
        Self::with(sources, FORMAT_VERSION, &soc_formats::formats_digest().to_string())
    }

    fn with(sources: &[FileSource], version: u32, built_in_mappings: &str) -> Self {
        let path = |source: &FileSource| source.path().as_os_str().as_encoded_bytes().to_vec();
        let settings = |source: &FileSource| {
            let mut bytes = serde_json::to_vec(source.options().settings()).unwrap_or_default();
            // guard: longer_retention_brings_records_back
            bytes.extend(
                source.retention().into_iter().flat_map(|it| it.age.as_secs().to_le_bytes()),
            );
            bytes
        };
        let unversioned = Key::of(sources.iter().flat_map(|it| [path(it), settings(it)])).0;
        let content = Key::of([
            &version.to_le_bytes()[..],
            &unversioned.to_le_bytes(),
            built_in_mappings.as_bytes(),
            // The manifest holds the reader's checkpoints, which are valid for one release only.
            env!("CARGO_PKG_VERSION").as_bytes(),
        ]);
        let names = sources.iter().map(FileSource::name);
        // guard: names_have_their_own_index
        let is_named = names.clone().any(|name| name.is_some());
        let names = is_named.then(|| Key::of(names.map(Option::unwrap_or_default)).0);
        Self { paths: Key::of(sources.iter().map(path)).0, unversioned, content: content.0, names }
    }

    pub(super) fn folder(&self) -> String {
        self.stem() + &self.names.map(|names| format!("-{names:016x}")).unwrap_or_default()
    }

    fn stem(&self) -> String {
        format!("{:016x}-v{FORMAT_VERSION}-{:016x}", self.paths, self.content)
    }

    /// Whether the folder of this name holds an outdated index of the same paths. One that differs
    /// only in its names is not outdated: both configurations may be in use.
    pub(super) fn replaces(&self, folder: &str) -> bool {
        [self.paths, self.unversioned].iter().any(|it| folder.starts_with(&format!("{it:016x}-")))
            && !folder.starts_with(&self.stem())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn another_version_or_built_in_mapping_replaces_the_index() {
        let sources = [FileSource::new("/logs/eve.json")];
        let name = |version, mappings| IndexName::with(&sources, version, mappings);
        let old = name(1, "Host: src");
        assert_eq!(name(1, "Host: src").folder(), old.folder());
        for new in [name(2, "Host: src"), name(1, "Host: dst")] {
            assert_ne!(new.folder(), old.folder());
            assert!(new.replaces(&old.folder()));
        }
    }
}
