//! Segments made from records, against the model.

use soc_core::MemoryStore;
use soc_core::port::{Caller, Condition, Context, Dimension, Grouping, Question, Store};
use soc_core::record::{
    Alert, Classification, Identity, Indicator, Intel, Key, Record, RecordKind, Time,
};
use tempfile::TempDir;

use crate::embedded::bitset::BitSet;
use crate::embedded::now;
use crate::embedded::segment::{Builder, Origin, Segment};
use crate::embedded::snapshot::{Served, Snapshot};

pub(in crate::embedded) fn segment(records: &[Record]) -> Segment {
    let folder = TempDir::new().unwrap();
    let mut builder = Builder::new(records[0].kind());
    for (position, record) in (0..).zip(records) {
        builder.add(record, Origin { part: 1, position, repeat_of: None }).unwrap();
    }
    Segment::open(folder.path(), builder.write(folder.path()).unwrap()).unwrap()
}

/// Returns how many alerts match each question.
fn compare(segments: &[Vec<Alert>], questions: impl IntoIterator<Item = Question>) -> Vec<u64> {
    let serve = |alerts: &Vec<Alert>| {
        let segment = segment(&Vec::from_iter(alerts.iter().cloned().map(Record::Alert)));
        Served { docs: BitSet::all(segment.file.docs), segment: segment.into() }
    };
    let mut index = Snapshot::default();
    index.served.insert(RecordKind::Alerts, segments.iter().map(serve).collect());
    let model = MemoryStore::new(segments.concat());
    let cx = &Context::new(Caller::local("test"), "test", now());
    let by_hour = &Grouping::Each { dimensions: vec![Dimension::Hour], limit: 100 };
    let check = |question: Question| {
        let question = &question;
        let pages = [
            index.search(cx, question, None, 3).ok(),
            model.search_where(cx, question, None, 3).ok(),
        ];
        let [own, expected] = pages.map(|page| {
            let page = page.unwrap();
            (
                page.total,
                Vec::from_iter(page.alerts.into_iter().map(|(it, _)| (it.span(), it.identity))),
            )
        });
        assert_eq!(own, expected, "{question:?}");
        assert_eq!(
            index.aggregate(cx, question, by_hour).ok(),
            model.aggregate_where(cx, question, by_hour).ok()
        );
        assert_eq!(
            index.triage(cx, question, 5, None).ok(),
            model.triage_where(cx, question, 5).ok()
        );
        own.0
    };
    questions.into_iter().map(check).collect()
}

fn hour(hour: i64) -> Option<Time> {
    Time::from_micros(hour * 3_600_000_000)
}

#[test]
fn a_window_matches_the_spans_that_overlap_it() {
    let mut keys = 0..;
    let mut alert = |first, time, last| {
        let mut alert = Alert::new(&format!("A-{}", keys.next().unwrap()));
        (alert.first_seen, alert.timestamp, alert.last_seen) = (first, time, last);
        alert
    };
    let segments = [
        vec![alert(None, hour(2), None), alert(None, hour(4), None)],
        vec![alert(hour(-1), hour(5), None)],
        vec![alert(None, hour(1), hour(7)), alert(hour(0), hour(1), hour(2))],
        vec![alert(hour(2), None, hour(6)), alert(hour(5), hour(3), hour(1))],
        vec![alert(None, None, None)],
    ];
    let window = |since, until| Question::Condition(Condition::Time { since, until });
    let not = |question| Question::Not(Box::new(question));
    let known = [window(hour(6), None), window(None, hour(0)), not(window(hour(-9), None))];
    assert_eq!(compare(&segments, known), [1, 1, 2]);

    let bounds = || (-2..9).map(hour).chain([None]);
    let windows = bounds().flat_map(|since| bounds().map(move |until| window(since, until)));
    compare(&segments, windows.flat_map(|window| [not(window.clone()), window]));
}

#[test]
fn a_derived_id_matches_only_whole() {
    let identities = [
        Identity::hashed("wazuh", Some("urn:77"), Key(0xabc1_2345)),
        Identity::numbered("case", "4711", Key(2)),
        Identity::native(RecordKind::Alerts, Some("Own:ABC12"), Key(3)),
    ];
    let needles = [
        "wazuh:00000000abc12345",
        "wazuh:0",
        "abc12",
        "case:4711",
        "case:47",
        "own:abc12",
        "urn:77",
    ];
    let text = |needle: &str| Question::Condition(Condition::Text(vec![needle.into()]));
    let alert = |identity| {
        let mut alert = Alert::new("A-1");
        alert.identity = identity;
        alert
    };
    let totals = compare(&[identities.map(alert).into()], needles.map(text));
    assert_eq!(totals[..6], [1, 0, 1, 1, 0, 1]);
}

#[test]
fn intel_keeps_its_start() {
    let mut intel = Intel::new(Indicator::parse("192.0.2.1"), Classification::Malicious);
    intel.valid_from = hour(3);
    let stored: Intel = segment(&[Record::Intel(intel)]).stored(0).unwrap();
    assert_eq!(stored.valid_from, hour(3));
}
