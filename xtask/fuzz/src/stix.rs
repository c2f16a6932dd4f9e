//! STIX patterns.

use serde_json::json;
use soc_core::record::{Classification, Intel, Record};

use crate::file::{self, OPTIONS};

pub(crate) fn check(input: &[u8]) {
    let text = String::from_utf8_lossy(input);
    let alone = listed(&text);
    // Brackets change nothing, short of the limit on their depth. Nor is an alternative lost.
    if let Some(alone) = alone.filter(|it| !it.is_empty() && text.matches(['(', '[']).count() < 30)
    {
        assert_eq!(listed(&format!("({text}\n)")), Some(alone));
        lists_last(&format!("({text}\n) OR [domain-name:value = 'last.example']"));
    }
    let quoted = text.replace('\\', "\\\\").replace('\'', "\\'");
    lists_last(&format!("[url:value = '{quoted}' OR domain-name:value = 'last.example']"));
}

#[track_caller]
fn lists_last(pattern: &str) {
    let last = listed(pattern).and_then(|mut all| all.pop());
    let last = last.as_ref().map(|it| (it.indicator.key(), it.classification));
    assert_eq!(last, Some(("last.example", Classification::Malicious)), "{pattern}");
}

/// None if the pattern is refused.
fn listed(pattern: &str) -> Option<Vec<Intel>> {
    let object = json!({"type": "indicator", "id": "indicator--1", "pattern": pattern});
    let read = file::read(object.to_string(), &OPTIONS[0]);
    let counts = [read.report.records.min(1), read.report.ignored, read.report.skipped];
    assert_eq!(counts.iter().sum::<u64>(), 1, "{read:?}");
    let intel = read.records.into_iter().filter_map(|(_, record)| match record {
        Record::Intel(intel) => Some(intel),
        _ => None,
    });
    (read.report.skipped == 0).then(|| intel.collect())
}
