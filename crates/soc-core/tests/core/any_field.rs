//! A store that knows only alerts and their filters answers questions on any field, or refuses.

use soc_core::MemoryStore;
use soc_core::port::{Condition, Count, Order, Paging, PortError, Question, Store, Test};
use soc_core::record::Collection::{Alerts, Events};
use soc_core::record::{Alert, Common, Event, FieldName, Indicator, Record, Searchable};

use crate::released_store::ReleasedStore;
use crate::support::{Watched, context, small_soc, time};

/// The alerts `A-0`, `A-1` and so on, a second apart, on three hosts. Each has its number in `n`.
fn numbered(count: u64) -> Vec<Record> {
    let alert = |n| {
        let mut alert = Alert::new(&format!("A-{n}"));
        alert.timestamp =
            Some(time("2025-03-01T10:00:00Z").plus(std::time::Duration::from_secs(n)));
        alert.host = Some(format!("ws-{}", n % 3).into());
        alert.fields.push("n", &n.to_string(), true);
        alert.into()
    };
    (0..count).map(alert).collect()
}

fn by_host() -> Count {
    Count { group_by: vec![FieldName::Common(Common::Host)], limit: 2, ..Count::default() }
}

#[test]
fn it_lists_in_both_orders() {
    let store = ReleasedStore::new(numbered(5));
    let test = Test::Is(["1", "02", "0x4"].map(Into::into).into());
    let question = Condition::Field(FieldName::original("n"), test).into();
    let page = |order, after: Option<&str>| {
        let page = store.list(&context(), Alerts, &question, Paging { order, after, limit: 2 });
        let page = page.unwrap();
        let ids = page.hits.iter().map(|(hit, _)| Searchable::from(hit).identity().id().raw());
        (page.total, Vec::from_iter(ids).join(" "), page.hits.last().unwrap().1.clone())
    };
    for (order, first, second) in
        [(Order::Newest, "A-4 A-2", "A-1"), (Order::Oldest, "A-1 A-2", "A-4")]
    {
        let (total, ids, position) = page(order, None);
        assert_eq!((total, ids.as_str()), (3, first));
        assert_eq!(page(order, Some(&position)).1, second);
    }
}

#[test]
fn it_counts_and_describes_over_several_pages() {
    let (store, model) = (ReleasedStore::new(numbered(2_500)), MemoryStore::new(numbered(2_500)));
    let (cx, all, n) = (context(), Question::default(), FieldName::original("n"));
    let count = Count { sum: Some(n.clone()), ..by_host() };
    let counts = store.count(&cx, Alerts, &all, &count).unwrap();
    assert_eq!(counts.totals.sum, (2_499 * 2_500 / 2).into());
    assert_eq!(Ok(counts), model.count(&cx, Alerts, &all, &count));
    assert_eq!(store.fields(&cx, Alerts, &all).unwrap().get(&n), Some(&2_500));
    let examples = store.examples(&cx, Alerts, &all, &[n, FieldName::original("absent")], 2);
    assert_eq!(examples, Ok(vec![vec!["2499".into(), "2498".into()], vec![]]));
}

#[test]
fn a_plain_total_reads_no_alert() {
    let refusing_searches = |request: &str, _: &_| match request {
        "search" => Err(PortError::Unavailable),
        _ => Ok(()),
    };
    let (store, model) = (Watched::new(refusing_searches), MemoryStore::new(small_soc()));
    let (cx, question) = (context(), Condition::Host("wks-1".into()).into());
    let counts = store.count(&cx, Alerts, &question, &Count::default()).unwrap();
    assert_eq!(counts.totals.span.count, 2);
    assert_eq!(Ok(counts), model.count(&cx, Alerts, &question, &Count::default()));
}

#[test]
fn past_ten_thousand_alerts_it_counts_what_it_could_before_and_refuses_the_rest() {
    let (store, cx, all) = (ReleasedStore::new(numbered(10_001)), context(), Question::default());
    let counts = store.count(&cx, Alerts, &all, &by_host()).unwrap();
    let groups = counts.groups.iter().map(|it| (it.keys[0].raw(), it.totals.span.count));
    assert_eq!(Vec::from_iter(groups), [("ws-0", 3_334), ("ws-1", 3_334)]);
    assert_eq!((counts.totals.span.count, counts.group_total, counts.rest), (10_001, 3, 3_333));

    let new_since = Some(time("2025-03-01T10:00:01Z"));
    let sum = Some(FieldName::original("n"));
    for count in [Count { new_since, ..by_host() }, Count { sum, ..by_host() }] {
        assert_eq!(store.count(&cx, Alerts, &all, &count), Err(PortError::Unsupported));
    }
    let oldest = Paging { order: Order::Oldest, after: None, limit: 1 };
    assert_eq!(store.list(&cx, Alerts, &all, oldest), Err(PortError::Unsupported));
    assert_eq!(store.fields(&cx, Alerts, &all), Err(PortError::Unsupported));
}

#[test]
fn events_that_a_store_lists_and_does_not_serve_are_refused() {
    let answers = |records| {
        let (store, cx, all) = (ReleasedStore::new(records), context(), Question::default());
        [
            store.list(&cx, Events, &all, Paging::newest(1)).map(|page| page.total),
            store.count(&cx, Events, &all, &by_host()).map(|it| it.totals.span.count),
            store.fields(&cx, Events, &all).map(|fields| fields.len() as u64),
            store.event_sightings(&cx, &[Indicator::parse("evil.example")]).map(|it| it[0].count),
        ]
    };
    assert_eq!(answers(numbered(3)), [Ok(0); 4]);
    let event = Record::Event(Event::new("1", time("2025-03-01T10:00:00Z")));
    assert_eq!(answers(vec![event]), [Err(PortError::Unsupported); 4]);
}
