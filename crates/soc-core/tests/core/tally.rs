//! Counts by any field, worked out by hand.

use std::time::Duration;

use soc_core::port::{Condition, Count, Counts, PortError, Question, Tally};
use soc_core::record::{Alert, Event, FieldName};

use crate::support::time;

/// An event at this hour and minute, with values written as `path=value path=value`.
fn event(clock: &str, values: &str) -> Event {
    let mut event = Event::new(values, time(&format!("2025-03-01T{clock}:00Z")));
    for (path, value) in values.split(' ').filter_map(|pair| pair.split_once('=')) {
        event.fields.push(path, value, true);
    }
    event
}

fn by(paths: &[&str]) -> Count {
    let group_by = paths.iter().map(|path| FieldName::original(path)).collect();
    Count { group_by, limit: 10, ..Count::default() }
}

fn counted(count: &Count) -> Counts {
    let events = [
        event("09:10", "to=b port=443 size=10 user=ann"),
        event("10:00", "to=a to=A to=b port=0x1bb size=0.5 size=0.5 user=ANN"),
        event("10:30", "to=B port=80 size=n/a user=bo"),
        event("11:00", "to=c size=100"),
        event("11:30", "port=80 size=-1 user=cy"),
    ];
    let mut tally = Tally::new(count);
    events.iter().for_each(|event| tally.add(event).unwrap());
    tally.finish(&Question::default())
}

/// Each group as `keys count sum distinct`.
fn rows(counts: &Counts) -> Vec<String> {
    let row = |group: &soc_core::port::Group| {
        let keys = Vec::from_iter(group.keys.iter().map(|key| key.raw())).join(",");
        let totals = group.totals;
        format!("{keys} {} {} {}", totals.span.count, totals.sum, totals.distinct)
    };
    counts.groups.iter().map(row).collect()
}

#[test]
fn a_record_counts_once_in_the_group_of_each_of_its_values() {
    let counts = counted(&by(&["to"]));
    assert_eq!(rows(&counts), ["B 3 0 0", "A 1 0 0", "c 1 0 0"]);
    assert_eq!((counts.totals.span.count, counts.without_value, counts.rest), (5, 1, 0));
    let span = counts.groups[0].totals.span;
    assert_eq!(span.first, Some(time("2025-03-01T09:10:00Z")));
    assert_eq!(span.last, Some(time("2025-03-01T10:30:00Z")));
}

#[test]
fn several_keys_give_each_combination_and_numbers_tie_by_size() {
    let counts = counted(&by(&["port", "to"]));
    assert_eq!(rows(&counts), ["0x1bb,B 2 0 0", "80,B 1 0 0", "0x1bb,A 1 0 0"]);
    assert_eq!(counts.without_value, 2);
}

#[test]
fn a_sum_orders_the_groups_and_takes_every_number() {
    let (sum, distinct) = (Some(FieldName::original("size")), Some(FieldName::original("user")));
    let count = Count { sum, distinct, ..by(&["to"]) };
    assert_eq!(rows(&counted(&count)), ["c 1 100 0", "B 3 11 2", "A 1 1 1"]);

    let least = counted(&Count { smallest_first: true, limit: 1, ..count.clone() });
    assert_eq!((rows(&least), least.group_total, least.rest), (vec!["A 1 1 1".into()], 3, 4));

    let all = counted(&Count { group_by: Vec::new(), ..count });
    assert_eq!((all.totals.sum, all.totals.distinct, all.not_numbers), (110.into(), 3, 1));
    assert_eq!((all.group_total, all.without_value), (0, 0));
}

#[test]
fn new_since_keeps_the_groups_that_start_at_or_after_it() {
    let counts = counted(&Count { new_since: Some(time("2025-03-01T10:00:00Z")), ..by(&["to"]) });
    assert_eq!(rows(&counts), ["A 1 0 0", "c 1 0 0"]);
    assert_eq!((counts.group_total, counts.rest), (2, 3));
}

#[test]
fn buckets_come_newest_first_and_those_outside_the_window_are_not_given() {
    let count = Count { interval: Some(Duration::from_hours(1)), ..by(&[]) };
    let mut tally = Tally::new(&count);
    for clock in ["09:59", "10:00", "10:59", "11:00"] {
        tally.add(&event(clock, "")).unwrap();
    }
    tally.add(&Alert::new("undated")).unwrap();
    let since = Some(time("2025-03-01T10:00:00Z"));
    let counts = tally.finish(&Condition::Time { since, until: None }.into());
    let buckets = counts.groups.iter().map(|it| (it.bucket, it.totals.span.count));
    assert_eq!(Vec::from_iter(buckets), [(Some(time("2025-03-01T11:00:00Z")), 1), (since, 2)]);
    assert_eq!(
        (counts.group_total, counts.rest, counts.outside, counts.without_value),
        (2, 1, 1, 1)
    );
}

#[test]
fn a_record_that_would_count_in_too_many_groups_is_refused() {
    let add = |values: usize| {
        let values = String::from_iter((0..values).map(|n| format!("a={n} ")));
        Tally::new(&by(&["a", "a"])).add(&event("10:00", &values))
    };
    assert_eq!((add(256), add(257)), (Ok(()), Err(PortError::TooLarge)));
}

#[test]
fn a_sum_with_too_many_digits_is_refused() {
    let count = Count { sum: Some(FieldName::original("n")), ..Count::default() };
    let (mut tally, huge) = (Tally::new(&count), event("10:00", "n=99999999999999999999"));
    assert_eq!((tally.add(&huge), tally.add(&huge)), (Ok(()), Err(PortError::TooLarge)));
}
