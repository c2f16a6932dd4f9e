//! STIX 2: indicators, their patterns, and what other objects say of them.

use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::LazyLock;

use soc_core::record::Time as Moment;

use crate::document::{Document, Name};
use crate::mapping::Field::Value;
use crate::mapping::View;

pub(crate) const STIX: &str = "stix";

/// Past these, an indicator only lacks its family's name, or is listed in an old version too.
const MAX_LINKS: usize = 2_000_000;
const MAX_NAMES: usize = 100_000;
const MAX_NESTING: usize = 32;
const FAMILY_TYPES: [&str; 5] = ["malware", "tool", "campaign", "intrusion-set", "threat-actor"];

static TIMES: LazyLock<[Name; 2]> = LazyLock::new(|| ["created", "modified"].map(Name::new));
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
    }
}

pub(crate) fn indicators(view: &View<'_>) -> Result<Vec<String>, String> {
    let mut pattern = Pattern { rest: view.values(Value).next().unwrap_or_default() };
    let values = pattern.alternatives(0).filter(|_| pattern.rest.trim().is_empty());
    let values = values.ok_or("the indicator's pattern is not valid STIX; mend or remove it")?;
    Ok(values.unwrap_or_default())
}

/// The values that satisfy an expression each by itself; None for one that only says which type
/// or port goes with a value.
type MatchingValues = Option<Vec<String>>;

/// Its methods give None on a syntax error.
struct Pattern<'p> {
    rest: &'p str,
}

impl<'p> Pattern<'p> {
    fn eat(&mut self, token: &str) -> bool {
        let after = self.rest.trim_start().strip_prefix(token);
        after.inspect(|after| self.rest = after).is_some()
    }

    fn alternatives(&mut self, depth: usize) -> Option<MatchingValues> {
        let mut values = self.conjunction(depth)?;
        while self.eat("OR") {
            let more = self.conjunction(depth)?;
            values.get_or_insert_default().extend(more.into_iter().flatten());
        }
        Some(values)
    }

    fn conjunction(&mut self, depth: usize) -> Option<MatchingValues> {
        let mut values = self.term(depth)?;
        while self.eat("AND") || self.eat("FOLLOWEDBY") {
            values = match (values, self.term(depth)?) {
                (Some(_), Some(_)) => Some(Vec::new()),
                (one, other) => one.or(other),
            };
        }
        Some(values)
    }

    fn term(&mut self, depth: usize) -> Option<MatchingValues> {
        let brackets = [("[", "]"), ("(", ")")].into_iter().find(|(open, _)| self.eat(open));
        let Some((_, close)) = brackets else { return self.comparison() };
        // guard: format_pattern_depth
        if depth >= MAX_NESTING {
            return None;
        }
        let values = self.alternatives(depth + 1).filter(|_| self.eat(close))?;
        let qualifiers = ["WITHIN", "SECONDS", "REPEATS", "TIMES", "START", "STOP"];
        while let Some(word) = qualifiers.into_iter().find(|word| self.eat(word)) {
            if !["SECONDS", "TIMES"].contains(&word) {
                self.literal()?;
            }
        }
        Some(values)
    }

    fn comparison(&mut self) -> Option<MatchingValues> {
        let only_exists = self.eat("EXISTS ");
        let path = self.path().to_ascii_lowercase().replace(['\'', '-'], "");
        if only_exists {
            return Some(Some(Vec::new()));
        }
        let is_negated = self.eat("NOT");
        let operators =
            ["=", "IN", "ISSUBSET", "!=", "<=", ">=", "<", ">", "LIKE", "MATCHES", "ISSUPERSET"];
        let operator = operators.into_iter().find(|operator| self.eat(operator))?;
        let is_set = self.eat("(");
        let mut values = vec![self.literal()?];
        while is_set && !self.eat(")") {
            self.eat(",").then_some(())?;
            values.push(self.literal()?);
        }
        let ends_in = |ends: &[&str]| ends.iter().any(|end| path.ends_with(end));
        let objects = ["ipv4addr:", "ipv6addr:", "domainname:", "url:", "emailaddr:", "hostname:"];
        let is_value = ends_in(&[":value"]) && objects.iter().any(|one| path.starts_with(one));
        let is_indicator = is_value
            || ends_in(&["_ref.value", "_refs[*].value", ".md5", ".sha1", ".sha256", ".sha512"]);
        if !is_indicator || is_negated || !["=", "IN", "ISSUBSET"].contains(&operator) {
            values.clear();
        }
        Some((!ends_in(&["_ref.type", ":dst_port"])).then_some(values))
    }

    /// Reads `file:hashes.'SHA-256'` or `domain-name:resolves_to_refs[*].value`.
    fn path(&mut self) -> &'p str {
        let (mut quoted, mut in_index) = (false, false);
        self.take_until(|c| {
            quoted ^= c == '\'';
            let was_in_index = in_index;
            in_index = c == '[' || (in_index && c != ']');
            !quoted && !was_in_index && (c.is_whitespace() || "=!<>])".contains(c))
        })
    }

    fn literal(&mut self) -> Option<String> {
        let word = self.take_until(|c| c.is_whitespace() || "'],)".contains(c));
        let Some(quoted) = self.rest.strip_prefix('\'') else {
            return (!word.is_empty()).then(|| word.to_owned());
        };
        let (mut value, mut chars) = (String::new(), quoted.chars());
        loop {
            match chars.next()? {
                '\'' => break,
                '\\' => value.push(chars.next()?),
                c => value.push(c),
            }
        }
        self.rest = chars.as_str();
        Some(value)
    }

    fn take_until(&mut self, ends: impl FnMut(char) -> bool) -> &'p str {
        let text = self.rest.trim_start();
        let (taken, rest) = text.split_at(text.find(ends).unwrap_or(text.len()));
        self.rest = rest;
        taken
    }
}
