//! Dictionaries that are too large for the property tests: codes of each width, and many blocks.

use soc_core::port::{
    Caller, Comparison, Condition, Context, Count, Paging, Question, Test, Threshold,
};
use soc_core::record::{
    Collection, Event, FieldName, Hit, Indicator, Number, Record, RecordKind, Time,
};

use super::tests::segment;
use crate::embedded::bitset::BitSet;
use crate::embedded::now;
use crate::embedded::snapshot::{Served, Snapshot};

const EVENTS: i64 = 66_000;

fn event(n: i64) -> Event {
    let mut event = Event::new(&n.to_string(), Time::from_micros(n).unwrap());
    event.fields.push("serial", &n.to_string(), true);
    event.fields.push("peer", &format!("10.0.{}.{}", n % 1000 / 256, n % 1000 % 256), true);
    if n % 8 == 0 {
        event.fields.push("name", &format!("Host-{:x}.example", n * 2_654_435_761), true);
    }
    if n % 500 == 0 {
        event.fields.push("rare", &format!("{}.5", n / 500), true);
    }
    event
}

#[test]
fn large_dictionaries_give_what_the_values_imply() {
    let segment = segment(&Vec::from_iter((0..EVENTS).map(event).map(Record::Event)));
    let mut index = Snapshot::default();
    let served = Served { docs: BitSet::all(segment.file.docs), segment: segment.into() };
    index.served.insert(RecordKind::Events, vec![served]);
    let cx = &Context::new(Caller::local("test"), "test", now());
    let list = |question: Question| {
        index.list(cx, Collection::Events, &question, Paging::newest(1)).ok().unwrap()
    };
    let field = |name| FieldName::parse(name, Collection::Events);
    let total = |name, test| list(Condition::Field(field(name), test).into()).total;
    let from = |least| Test::Compare(Comparison::Gte, Threshold::Number(Number::from(least)));

    assert_eq!(total("serial", from(65_530)), 470);
    assert_eq!(total("serial", Test::EndsWith(vec!["77".into()])), 660);
    assert_eq!(total("peer", Test::InNetwork(vec!["10.0.1.0/24".parse().unwrap()])), 66 * 256);
    assert_eq!(total("peer", Test::Contains(vec![".3.23".into()])), 66 * 3);
    assert_eq!(total("rare", from(130)), 2);
    assert_eq!(total("name", Test::StartsWith(vec!["hOST-".into()])), 8250);
    for n in (0..EVENTS).step_by(1608) {
        let name = format!("host-{:x}.example", n * 2_654_435_761);
        let by_value = Condition::Field(FieldName::Any, Test::Is(vec![name.as_str().into()]));
        let by_text = Condition::Text(vec![name.as_str().into()]);
        for condition in [by_value, by_text, Condition::Mention(Indicator::parse(&name))] {
            let page = list(condition.into());
            assert_eq!((page.total, &page.hits[0].0), (1, &Hit::from(event(n))));
        }
    }

    let count = Count {
        group_by: vec![field("peer")],
        sum: Some(field("serial")),
        distinct: Some(field("name")),
        limit: 8,
        ..Count::default()
    };
    let counts = index.count(cx, Collection::Events, &Question::default(), &count).ok().unwrap();
    let eighth = &counts.groups[7];
    assert_eq!((counts.group_total, &eighth.keys[0]), (1000, &"10.0.3.224".into()));
    let sum = Number::from((0..66).map(|n| n * 1000 + 992).sum::<i64>());
    assert_eq!(
        (eighth.totals.span.count, eighth.totals.sum, eighth.totals.distinct),
        (66, sum, 66)
    );
}
