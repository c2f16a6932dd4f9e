//! The console's page on the sources.

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use mcp_handler::Limits;
use soc_core::MemoryStore;
use soc_core::port::{PollState, PollStatus, Problem, SourceState, SourceStatus};
use soc_core::record::{Alert, Event, Record, Time};

use crate::faulty_store::{Fault, FaultyStore};
use crate::test_console::{HOSTILE, TestConsole, records};

fn ago(hours: u64) -> Time {
    Time::from(SystemTime::now()).minus(Duration::from_hours(hours))
}

/// One alert for each of these ages in hours.
fn alerts(source: &str, hours: impl IntoIterator<Item = u64>) -> Vec<Record> {
    let alert = |hours| {
        let mut alert = Alert::new(&format!("{source}-{hours}"));
        (alert.source, alert.timestamp) = (source.into(), Some(ago(hours)));
        alert.into()
    };
    hours.into_iter().map(alert).collect()
}

/// What the page says of one source.
fn part<'p>(page: &'p str, name: &str) -> &'p str {
    let heading = format!("<h2><bdi>{name}</bdi>");
    page.split("<article").find(|part| part.contains(&heading)).unwrap()
}

#[test]
fn a_chart_shows_each_gap_also_one_up_to_now() {
    let events = (0..100).chain(130..150).map(|hours| {
        let mut event = Event::new(&format!("E-{hours}"), ago(hours));
        event.source = "Sysmon".into();
        event.into()
    });
    let all = [
        records(),
        alerts("steady", 0..150),
        alerts("rare", [20, 45, 70, 95, 120]),
        alerts("stopped", 12..150),
        alerts("export", 9_600..9_610),
        events.collect(),
    ];
    let console =
        TestConsole::over(Arc::new(MemoryStore::new(all.concat())), Limits::default(), "");
    let page = console.get("/console/sources").body;
    for (name, gaps, words) in [
        ("steady", 0, "150 in 7 days"),
        ("rare", 0, "5 in 7 days"),
        ("stopped", 1, "No record for the last 12 h."),
        ("export", 1, "No record for the last 400 days."),
        ("Sysmon", 1, "A gap of 3"),
    ] {
        let part = part(&page, name);
        assert!(part.contains(words) && part.matches("class=\"gap\"").count() == gaps, "{part}");
    }
    let page = console.get("/console/sources?range=2+days&name=EXP").body;
    assert!(page.contains("0 in 2 days") && page.contains("400 days.") && !page.contains("steady"));
    assert_eq!(console.get("/console/sources?range=always").status, 400);
}

#[test]
fn each_fault_is_told_with_its_cause_and_its_remedy() {
    let names = ["bad", "down", "fine", "polled", "reading", "stale"];
    let store =
        FaultyStore::new([records(), names.map(|name| alerts(name, 12..40)).concat()].concat());
    let console = TestConsole::over(store.clone(), Limits::default(), "");
    store.set(Fault::Describes(|source: &mut SourceStatus| match source.name.raw() {
        "bad" => {
            source.skipped = 1_200;
            source.problems = [(7, "no JSON"), (9, HOSTILE), (11, "no JSON")]
                .map(|(line, why)| Problem::new(Some(line), why))
                .into();
        }
        "down" => {
            source.state = SourceState::Down;
            source.problems = vec![Problem::new(None, "check the path")];
        }
        "polled" => {
            let mut poll = PollStatus::default();
            (poll.state, poll.last_success) = (PollState::Failing, Some(ago(5)));
            poll.problem = Some("renew the key".into());
            source.poll = Some(poll);
        }
        "reading" => source.state = SourceState::Indexing,
        "stale" => source.stale_after = Some(Duration::from_hours(3)),
        _ => {}
    }));
    let page = console.get("/console/sources").body;
    for (name, all) in [
        (
            "bad",
            [">partial<", "1,200 entries", "Lines 7, 11: ", "Line 9: ", "Only the first"]
                .as_slice(),
        ),
        ("down", &[">down<", "Nothing of it is searched", "check the path"]),
        ("polled", &[">failing<", "last read 5 h ago", "renew the key", "soc-mcp sync"]),
        ("reading", &[">indexing<", "not read yet", "Not all of its records could be counted"]),
        ("stale", &[">stale<", "at least every 3 h", "whatever writes it", "No record for"]),
    ] {
        all.iter().for_each(|words| assert!(part(&page, name).contains(words), "{name}: {words}"));
        assert!(page.find(&format!("<bdi>{name}<")) < page.find("<bdi>fine<"));
    }
    assert!(!part(&page, "reading").contains("No record for"));
    assert!(!page.contains("<script") && !page.contains('\u{202e}'));

    store.set(Fault::Panics);
    assert!(console.get("/console/sources").body.contains("The sources cannot be reached"));
}

#[test]
fn every_source_is_on_some_page() {
    let names = Vec::from_iter((0..60).map(|number| format!("log-{number}")));
    let all = names.iter().flat_map(|name| alerts(name, [1])).chain(records());
    let console = TestConsole::over(Arc::new(MemoryStore::new(all)), Limits::default(), "");
    let (mut pages, mut next) = (String::new(), Some("/console/sources?name=log".to_owned()));
    while let Some(address) = next {
        let page = console.get(&address).body;
        next = page
            .split_once("rel=\"next\" href=\"")
            .and_then(|(_, rest)| rest.split('"').next())
            .map(|it| it.replace("&amp;", "&"));
        pages += &page;
    }
    assert_eq!(pages.matches("<article").count(), 60);
    assert!(names.iter().all(|name| part(&pages, name).contains("1 in 2 days")));
}
