//! Values that an index holds otherwise than their document does, and leaves no trace of.
//!
//! To allow for them in every field would put every answer in doubt. So the planner allows for
//! one in the fields in which some documents were seen to have it.

use std::collections::{BTreeMap, HashSet};
use std::net::IpAddr;

use serde_json::Value;

use super::layout::{Kind, Layout, MappedField, View};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Oddity {
    /// A value past `ignore_above`.
    Long,
    /// The same, in an array with a shorter one.
    LongBeside,
    /// `7.5` in a field of whole numbers.
    Fraction,
    /// `007` in a field of numbers, or `2001:db8:0::1` in one of addresses.
    Respelled,
    /// The same keyword twice in one document.
    Repeated,
    /// An empty text in an array with another.
    BlankBeside,
    Null,
}

/// The values of a document by their paths, whether its keys are dotted or nested.
pub(super) fn values_by_path(source: &Value) -> BTreeMap<String, Vec<&Value>> {
    let (mut all, mut open) = (BTreeMap::<_, Vec<_>>::new(), vec![(String::new(), source)]);
    while let Some((path, value)) = open.pop() {
        match value {
            Value::Array(items) => open.extend(items.iter().map(|item| (path.clone(), item))),
            Value::Object(members) => {
                let dot = if path.is_empty() { "" } else { "." };
                open.extend(members.iter().map(|(key, it)| (format!("{path}{dot}{key}"), it)));
            }
            _ => all.entry(path).or_default().push(value),
        }
    }
    all
}

impl MappedField {
    /// What is odd about the values that one document has here.
    pub(super) fn oddities(&self, values: &[&Value]) -> Vec<Oddity> {
        let text = |it: &&Value| it.as_str().map_or_else(|| it.to_string(), str::to_owned);
        let texts = Vec::from_iter(values.iter().filter(|it| !it.is_null()).map(text));
        let limit = self.keyword().and_then(View::limit).unwrap_or(usize::MAX);
        let is_long = |text: &&String| text.len() > limit && text.encode_utf16().count() > limit;
        let long = texts.iter().filter(is_long).count();
        let is_repeated = || texts.iter().collect::<HashSet<_>>().len() < texts.len();
        let tests = [
            (Oddity::Long, long > 0),
            (Oddity::LongBeside, (1..texts.len()).contains(&long)),
            (Oddity::Repeated, texts.len() > 1 && self.keyword().is_some() && is_repeated()),
            (Oddity::BlankBeside, texts.len() > 1 && texts.iter().any(String::is_empty)),
            (Oddity::Null, texts.len() < values.len()),
        ];
        let typed = self.views.first().filter(|_| self.keyword().is_none());
        let changed = texts.iter().filter_map(|text| changed(&typed?.kind, text));
        tests.into_iter().filter(|it| it.1).map(|it| it.0).chain(changed).collect()
    }

    pub(super) fn has(&self, oddity: Oddity) -> bool {
        self.oddities.contains(&oddity)
    }
}

/// What a field of this kind makes of the text. One that it cannot parse is in `_ignored`.
fn changed(kind: &Kind, text: &str) -> Option<Oddity> {
    let plain = match kind {
        Kind::Number { is_whole: true } => match (text.parse::<i64>(), text.parse::<f64>().ok()?) {
            (Ok(whole), _) => whole.to_string(),
            (_, number) if number.fract() != 0.0 => return Some(Oddity::Fraction),
            _ => return Some(Oddity::Respelled),
        },
        Kind::Address => text.parse::<IpAddr>().ok()?.to_canonical().to_string(),
        _ => return None,
    };
    (!plain.eq_ignore_ascii_case(text)).then_some(Oddity::Respelled)
}

impl Layout {
    pub(super) fn allow_for(&mut self, path: &str, oddity: Oddity) {
        let Some(stored) = self.fields.get_mut(path) else { return };
        stored.oddities.insert(oddity);
        // guard: cluster_fractions_are_doubted
        if oddity == Oddity::Fraction {
            stored.views.iter_mut().take(1).for_each(|view| view.is_altered = true);
        }
    }
}
