//! Patterns for the texts that may give an entity. They may match more, as what they find is judged.

use std::collections::BTreeMap;
use std::net::IpAddr;

use soc_core::record::{Indicator, Value};

use crate::opensearch::plan::address::in_hex;
use crate::opensearch::plan::keyword::spellings;
use crate::opensearch::plan::needle::{Needle, Shape};
use crate::opensearch::plan::pattern::{BLANK, Pattern, any_of};
use crate::opensearch::query::Query;

const WORD_START: &str = r"(.*[^a-zA-Z0-9._\-])?";
const WORD_END: &str = r"([^a-zA-Z0-9._\-].*)?";
/// The folders of a path in which nothing could be taken for an argument or a URL's host.
const FOLDERS: &str =
    r"(([A-Za-z]:)?(\\+([A-Za-z0-9_.\-]+|Program Files))*\\+|(/[A-Za-z0-9_.\-]+)*/)";

/// How much of a text a rough pattern looks for.
const ROUGH: usize = 12;

/// A pattern whose ends can be shared with others, so that one pass over a field finds them all.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Sought {
    ends: (&'static str, &'static str),
    core: String,
    /// A short part that every match holds.
    part: Option<String>,
}

impl Sought {
    /// The documents in which the keyword field matches any of these.
    pub(super) fn query<'s>(field: &str, all: impl IntoIterator<Item = &'s Self>) -> Query {
        let mut groups: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for sought in all {
            // Lucene would take the bar after an empty option for a part of the next.
            let core = if sought.core.is_empty() { "()" } else { &sought.core };
            groups.entry(sought.ends).or_default().push(core.to_owned());
        }
        Query::any(groups.into_iter().flat_map(|((before, after), mut cores)| {
            cores.sort_unstable();
            cores.dedup();
            let batches = any_of(cores).into_iter();
            batches.map(move |it| Query::regexp(field, &format!("{before}({it}){after}")))
        }))
    }

    /// One that may match more, and that a shard compiles in a tenth of the time.
    pub(super) fn rough(self) -> Self {
        match self.part {
            Some(core) => Self { ends: (".*", ".*"), core, part: None },
            None => self,
        }
    }

    /// The text with or without the escapes that Wazuh adds.
    fn text(text: &str, (before, after): (&'static str, &'static str)) -> Self {
        let escapable = |piece: String| match piece.as_str() {
            r"\\" => r"\\+".into(),
            "\\\"" => r#"\\?\""#.into(),
            r"\&" => r"\&(amp;)?".into(),
            r"\<" => r"(\<|\&lt;)".into(),
            r"\>" => r"(\>|\&gt;)".into(),
            _ => piece,
        };
        let Pattern(pieces) = Pattern::any_case_within(text);
        let pattern = Pattern(pieces.into_iter().map(escapable).collect());
        // Paths and commands are told apart by their ends, and names by their starts.
        let skipped =
            if text.contains(['\\', '/', ' ']) { pattern.0.len().saturating_sub(ROUGH) } else { 0 };
        let part =
            String::from_iter(pattern.0.iter().skip(skipped).take(ROUGH).map(String::as_str));
        let part = (text.len() >= ROUGH / 2).then_some(part);
        match pattern.whole() {
            Some(core) => Self { ends: (before, after), core, part },
            None => Self { ends: (before, ".*"), core: pattern.start(), part },
        }
    }

    /// A whole value that is equal to the text, as a number, a time or an address too.
    pub(super) fn whole(text: &str) -> Vec<Self> {
        let typed = match Value::typed(text) {
            Some(Value::Number(number)) => Some(spellings(number)),
            Some(Value::Time(_)) => Some(r"[0-9]{4}\-[0-9.:+\-TtZz ]+".into()),
            Some(Value::Address(IpAddr::V6(address))) => {
                Some(format!("[0-9a-fA-F:]*{}[0-9a-fA-F:.]*", in_hex(address.into())))
            }
            Some(Value::Address(address)) => {
                Some(format!("[0:]*([fF]{{4}}:)?{}", Needle::address(address).core))
            }
            _ => None,
        };
        let typed = typed.map(|core| Self { ends: (BLANK, BLANK), core, part: None });
        typed.into_iter().chain([Self::text(text, (BLANK, BLANK))]).collect()
    }

    /// A value in which the text stands as a word, or as the last part of a path.
    pub(super) fn word(text: &str) -> Self {
        Self::text(text, (WORD_START, WORD_END))
    }

    pub(super) fn anywhere(text: &str) -> Self {
        Self::text(text, (".*", ".*"))
    }

    /// A value that holds the indicator in any spelling, by the last of its needles.
    pub(super) fn spelled(indicator: &Indicator) -> Option<Self> {
        let needle = Needle::mention(indicator).0.pop()?;
        let ends = match needle.shape {
            Shape::Address(IpAddr::V4(_)) => ("(.*[^0-9])?", "([^0-9].*)?"),
            Shape::Name if indicator.host().is_none() && !needle.text.contains("xn--") => {
                (WORD_START, ".*")
            }
            _ => (".*", ".*"),
        };
        // A dot may be defanged, and a label in Punycode may be written in its own script.
        let is_plain = !matches!(needle.shape, Shape::Address(_)) && !needle.text.contains("xn--");
        let labels = needle.text.split('.').filter(|it| is_plain && it.is_ascii());
        let label = labels.into_iter().find(|it| it.len() >= ROUGH / 2);
        let part = label.map(|it| Pattern::any_case_within(it.get(..ROUGH).unwrap_or(it)).start());
        Some(Self { ends, core: needle.core, part })
    }
}

/// Patterns of which every match gives the entity, for when the values are too many to list. Each
/// is taken only if the reader makes the entity of a text of its sort.
pub(super) fn proofs(key: &str, gives: impl Fn(&str) -> bool) -> Vec<String> {
    // Leaves room for what is put around it.
    const LONGEST: usize = 120;
    let Some(own) = Pattern::any_case(key).whole() else { return Vec::new() };
    let is_name = key.len() <= LONGEST && !key.contains(['\\', '/', ' ', '"']);
    let is_in_path = is_name && gives(&format!(r"c:\x\{key}")) && gives(&format!("/x/{key}"));
    let proof = if is_in_path && gives(&format!("x {key} y")) {
        format!(r#"(.*[ \"])?{FOLDERS}?{own}(\\?\".*| .*)?"#)
    } else if is_in_path {
        format!("{FOLDERS}{own}")
    } else {
        String::new()
    };
    [proof, if gives(key) { own } else { String::new() }]
        .into_iter()
        .filter(|pattern| !pattern.is_empty())
        .collect()
}
