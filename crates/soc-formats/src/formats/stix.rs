//! STIX 2: indicators, and what other objects say of them.

use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::LazyLock;

use soc_core::record::{Classification, Time as Moment};

use super::stix_pattern::{Strength, strongest};
use crate::document::{Document, Name};
use crate::mapping::Field::Value;
use crate::mapping::{View, classification};

pub(crate) const STIX: &str = "stix";
/// The file of the format for patterns that hold one of these words.
const COMPOUND: &str = "stix-compound";
const COMPOUND_WORDS: [&str; 4] = ["AND", "FOLLOWEDBY", "REPEATS", "START"];

/// Past these, an indicator only lacks its family's name, or is listed in an old version too.
const MAX_LINKS: usize = 2_000_000;
const MAX_NAMES: usize = 100_000;
const FAMILY_TYPES: [&str; 5] = ["malware", "tool", "campaign", "intrusion-set", "threat-actor"];

static TIMES: LazyLock<[Name; 2]> = LazyLock::new(|| ["created", "modified"].map(Name::new));
static VERDICT_PATHS: LazyLock<[Name; 3]> =
    LazyLock::new(|| ["pattern", "indicator_types", "labels"].map(Name::new));
static PATHS: LazyLock<[Name; 7]> = LazyLock::new(|| {
    ["type", "id", "name", "revoked", "relationship_type", "source_ref", "target_ref"]
        .map(Name::new)
});

/// What a whole file says of its indicators. Ids are held as hashes, to keep it small.
#[derive(Default)]
pub(crate) struct Links {
    indicates: Vec<(u64, u64)>,
    revoked: Vec<u64>,
    /// When each version but an object's first was written.
    revised: Vec<(u64, Moment)>,
    /// The index of the object's type in `FAMILY_TYPES`, and its name.
    names: HashMap<u64, (usize, String)>,
}

fn hash(id: &str) -> u64 {
    let mut hasher = DefaultHasher::new();
    id.hash(&mut hasher);
    hasher.finish()
}

fn times(object: &Document) -> [Option<Moment>; 2] {
    TIMES.each_ref().map(|path| object.first(path)?.parse().ok())
}

impl Links {
    pub(crate) fn note(&mut self, object: &Document) {
        let [kind, id, name, revoked, relation, source, target] =
            PATHS.each_ref().map(|path| object.first(path).unwrap_or_default());
        if let [created, Some(modified)] = times(object)
            && kind == "indicator"
            && created != Some(modified)
            && self.revised.len() < MAX_LINKS
        {
            self.revised.push((hash(id), modified));
        }
        if revoked == "true" {
            self.revoked.extend((self.revoked.len() < MAX_LINKS).then(|| hash(id)));
        } else if relation == "indicates" && self.indicates.len() < MAX_LINKS {
            self.indicates.push((hash(source), hash(target)));
        } else if let Some(rank) = FAMILY_TYPES.iter().position(|family| *family == kind)
            && self.names.len() < MAX_NAMES
        {
            self.names.insert(hash(id), (rank, name.chars().take(100).collect()));
        }
    }

    pub(crate) fn finish(&mut self) {
        self.indicates.sort_unstable();
        self.indicates.dedup();
        self.revoked.sort_unstable();
        self.revised.sort_unstable();
    }

    /// Adds what is known of an indicator to its document.
    pub(crate) fn annotate(&self, indicator: &mut Document) {
        let [_, id, ..] = &*PATHS;
        let id = hash(indicator.first(id).unwrap_or_default());
        let first = self.indicates.partition_point(|(source, _)| *source < id);
        let links = self.indicates.iter().skip(first).take_while(|(source, _)| *source == id);
        if let Some((_, name)) = links.take(100).filter_map(|(_, to)| self.names.get(to)).min() {
            indicator.push("indicates", name);
        }
        if let [_, Some(modified)] = times(indicator) {
            let next = self.revised.partition_point(|version| *version <= (id, modified));
            if self.revised.get(next).is_some_and(|(later, _)| *later == id) {
                indicator.push("superseded", "true");
            }
        }
        // Revoking one version of an object revokes them all.
        if self.revoked.binary_search(&id).is_ok() {
            indicator.push("revoked", "true");
        }
        judge(indicator);
    }
}

/// Gives an indicator the verdict that its pattern's values deserve by themselves.
fn judge(indicator: &mut Document) {
    let [pattern, types, labels] = &*VERDICT_PATHS;
    let pattern = indicator.first(pattern).unwrap_or_default();
    // Most patterns need not be parsed twice.
    let is_compound = COMPOUND_WORDS.iter().any(|word| pattern.contains(word));
    let strength = is_compound.then(|| strongest(pattern)).flatten().map(|(_, it)| it);
    let words = indicator.named(types).chain(indicator.named(labels));
    let stated = words.filter_map(|word| classification(word.value.trim())).max();
    let verdict = match stated.unwrap_or(Classification::Malicious) {
        Classification::Unknown => Classification::Suspicious,
        verdict => verdict,
    };
    let (verdict, category) = match strength {
        Some(Strength::Part) => (Classification::Unknown, "only with other conditions"),
        Some(Strength::Limited) => {
            (verdict.min(Classification::Suspicious), "only on certain ports or at certain times")
        }
        _ => (verdict, ""),
    };
    indicator.push("derived.verdict", verdict.as_str());
    indicator.push("derived.category", category);
}

pub(crate) fn indicators(view: &View<'_>) -> Result<Vec<String>, String> {
    let (values, strength) = strongest(view.values(Value).next().unwrap_or_default())
        .ok_or("the indicator's pattern is not valid STIX; mend or remove it")?;
    // Other formats would give a part the verdict on the whole.
    let is_judged = strength == Strength::Whole || view.mapping.format.file == COMPOUND;
    Ok(if is_judged { values } else { Vec::new() })
}
