//! What no two sources may share.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use anyhow::{bail, ensure};

use super::source::Source;

/// File sources may share a name, but a cluster or a service needs its own. Each source comes with
/// its first line.
pub(super) fn check(sources: &[(usize, Source)]) -> anyhow::Result<()> {
    let shared = sources.iter().filter_map(|(_, source)| match source {
        Source::Files(files) => files.name(),
        Source::OpenSearch(_) | Source::Service(_) => None,
    });
    let mut names: HashSet<_> = shared.map(str::to_lowercase).collect();
    let mut copies = HashMap::new();
    for (line, source) in sources {
        let (name, what) = match source {
            Source::Files(_) => continue,
            Source::OpenSearch(cluster) => (cluster.name(), "cluster"),
            Source::Service(service) => (service.name(), "service"),
        };
        let copy = source.as_service().map(|service| service.folder(Path::new("")));
        // guard: services_share_no_copy
        if let Some(first) = copy.and_then(|copy| copies.insert(copy, line)) {
            bail!("line {line}: this source polls the same as that of line {first}; remove one");
        }
        ensure!(
            names.insert(name.to_lowercase()),
            "line {line}: two sources are called `{name}`; give the {what} a `name` of its own"
        );
    }
    Ok(())
}
