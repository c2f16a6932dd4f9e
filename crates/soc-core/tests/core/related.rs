//! `find_related`, and the `entity` filter.

use std::time::Duration;

use serde_json::{Value, json};
use soc_core::record::{Alert, Common, Entity, EntityKind, EntityRole, Record};

use crate::process_tree::event;
use crate::support::{Soc, column, joined, time};

/// An alert so many minutes into the day, with entities written as `kind=value`.
fn alert(id: &str, minutes: u64, entities: &str) -> Alert {
    let mut alert = Alert::new(id);
    alert.timestamp = Some(time("2025-03-10T00:00:00Z").plus(Duration::from_secs(minutes * 60)));
    for (kind, value) in entities.split_whitespace().map(|one| one.split_once('=').unwrap()) {
        let kind = EntityKind::from_word(kind).unwrap();
        alert.entities.push(Entity::new(kind, value, EntityRole::Related));
    }
    alert
}

fn ids(soc: &Soc, arguments: Value) -> Value {
    column(&joined(&soc.pages("find_related", arguments), "alerts"), "id")
}

#[test]
fn one_rare_thing_outranks_many_common_ones() {
    let common = "user=svc-scan process=agent.exe ip=10.0.0.2";
    let mut all =
        vec![alert("A-0", 0, &format!("{common} hash=AB12")), alert("H-1", 900, "hash=ab12")];
    all.extend((1..=40).map(|n| alert(&format!("N-{n}"), n, common)));
    all.push(alert("U-1", 1, "host=elsewhere"));
    let answer = Soc::of(all).answer("find_related", json!({"id": "A-0", "limit": 3}));
    assert_eq!(answer["total"], 41);
    assert_eq!(column(&answer["alerts"], "id"), json!(["H-1", "N-1", "N-2"]));
    assert_eq!(
        answer["alerts"][0]["shared"],
        json!([{"kind": "hash", "value": "AB12", "alerts": 2}])
    );
    assert_eq!(column(&answer["alerts"][1]["shared"], "alerts"), json!([41, 41, 41]));
}

#[test]
fn what_every_network_has_ranks_last_however_few_alerts_have_it() {
    let everyday = [
        "user=CORP\\SYSTEM",
        "user=S-1-5-18",
        "process=CMD.EXE",
        "file=C:\\Windows\\System32\\cmd.exe",
        "process=/usr/bin/bash",
        "process=\\Device\\HarddiskVolume3\\Windows\\explorer.exe",
        "user=Administrator",
        "ip=239.255.255.250",
        "ip=8.8.8.8",
        "ip=::1",
        "ip=10.0.0.2",
    ];
    for thing in everyday {
        let mut start = alert("A-0", 0, &format!("{thing} hash=ab12"));
        start.dest_ip = "10.0.0.2".parse().ok();
        start.common.push(Common::DestPort, "53");
        let hashes = (1..=2).map(|n| alert(&format!("H-{n}"), 60 * n, "hash=ab12"));
        let soc = Soc::of([start, alert("E-1", 0, thing)].into_iter().chain(hashes));
        assert_eq!(ids(&soc, json!({"id": "A-0"})), json!(["H-1", "H-2", "E-1"]), "{thing}");
    }
    let strays =
        [r"process=C:\Temp\svchost.exe", r"file=C:\Temp\Windows\cmd.exe", r"user=EAST\admin"];
    for stray in strays {
        let start = format!("{stray} host=pc");
        let all = [("A-0", &*start), ("H-1", "host=pc"), ("H-2", "host=pc"), ("S-1", stray)];
        let soc = Soc::of(all.map(|(id, own)| alert(id, 0, own)));
        assert_eq!(ids(&soc, json!({"id": "A-0"}))[0], "S-1", "{stray}");
    }
}

/// Whether the one alert that shares `shared` with the record comes after two that share its host.
fn ranks_last(start: impl Into<Record>, shared: (EntityKind, &str)) -> bool {
    let (start, mut other) = (start.into(), alert("E-1", 0, ""));
    other.entities.push(Entity::new(shared.0, shared.1, EntityRole::Related));
    let id = match &start {
        Record::Event(event) => event.identity.id().raw().to_owned(),
        _ => "A-0".to_owned(),
    };
    let others = [other, alert("H-1", 1, "host=pc"), alert("H-2", 2, "host=pc")];
    let soc = Soc::of(others.map(Record::from).into_iter().chain([start]));
    ids(&soc, json!({"id": id})) == json!(["H-1", "H-2", "E-1"])
}

#[test]
fn the_further_identifiers_of_an_everyday_thing_rank_last_too() {
    let (hash, cmd) = ((EntityKind::Hash, "cd34"), r"C:\Windows\System32\cmd.exe");
    let tied = |entities: &str| {
        let mut start = alert("A-0", 0, entities);
        start.entities.iter_mut().for_each(|entity| entity.thing = Some(1));
        start.host = Some("pc".into());
        start
    };
    assert!(ranks_last(tied(&format!("process={cmd} hash=cd34")), hash));
    assert!(ranks_last(
        tied(r"user=NT-AUTORITÄT\DIENST user=DIENST"),
        (EntityKind::User, "DIENST")
    ));
    let mut in_service = tied("other=Teams other=28375");
    assert!(!ranks_last(in_service.clone(), (EntityKind::Other, "28375")));
    in_service.entities[0].value = "Microsoft Teams".into();
    assert!(ranks_last(in_service, (EntityKind::Other, "28375")));
    // Under another name, in another folder or in none that is known, it may be anything.
    assert!(!ranks_last(tied(&format!("process={cmd} file=a.exe hash=cd34")), hash));
    assert!(!ranks_last(tied(r"process=C:\Temp\cmd.exe hash=cd34"), hash));
    assert!(!ranks_last(tied("process=cmd.exe hash=cd34"), hash));

    assert!(ranks_last(event(&format!("0 start name={cmd} hash=cd34")), hash));
    assert!(!ranks_last(event(&format!("0 file name={cmd} hash=cd34")), hash));
    assert!(ranks_last(event("0 dns src_ip=10.0.0.2 src_port=53"), (EntityKind::Ip, "10.0.0.2")));
    for (line, is_usual) in [("svchost.exe -k netsvcs -p", true), ("svchost.exe /dump", false)] {
        let mut start = alert("A-0", 0, "host=pc");
        start.process = Some(line.into());
        assert_eq!(ranks_last(start, (EntityKind::Process, line)), is_usual, "{line}");
    }
}

#[test]
fn a_second_link_and_then_time_break_ties() {
    let soc = Soc::of([
        alert("A-0", 100, "host=pc user=ann"),
        alert("FAR-1", 0, "host=pc"),
        alert("NEAR-1", 101, "host=pc"),
        alert("BOTH-1", 900, "host=pc user=ann"),
        alert("USER-1", 100, "user=ann"),
        alert("USER-2", 102, "user=ann"),
        alert("USER-3", 103, "user=ann"),
    ]);
    let expected = json!(["BOTH-1", "NEAR-1", "FAR-1", "USER-1", "USER-2", "USER-3"]);
    assert_eq!(ids(&soc, json!({"id": "A-0", "limit": 4})), expected);
    let later = json!({"id": "A-0", "since": "2025-03-10T01:43:00Z"});
    assert_eq!(soc.answer("find_related", later.clone())["total"], 2);
    assert_eq!(ids(&soc, later), json!(["BOTH-1", "USER-3"]));
}

#[test]
fn alerts_past_those_that_are_compared_come_nearest_first_and_each_once() {
    let mut all = vec![
        alert("A-0", 500, "url=http://x.example/ host=pc user=ann"),
        alert("R-1", 0, "url=http://x.example/ host=pc"),
    ];
    all.extend((0..302).map(|n| alert(&format!("H-{n}"), 3 * n + 1, "host=pc user=ann")));
    all.extend((0..20).map(|n| alert(&format!("U-{n}"), 500 + n, "user=ann")));
    let listed = ids(&Soc::of(all), json!({"id": "A-0", "limit": 50}));
    let mut listed =
        Vec::from_iter(listed.as_array().unwrap().iter().map(|id| id.as_str().unwrap()));
    assert_eq!(listed[..4], ["R-1", "H-166", "H-167", "H-165"]);
    assert_eq!(listed[303..305], ["U-0", "U-1"]);
    listed.sort_unstable();
    listed.dedup();
    assert_eq!(listed.len(), 323);
}

#[test]
fn an_event_leads_to_alerts() {
    let start = event("5 start name=C:\\Tools\\Drop.exe");
    let id = start.identity.id().raw().to_owned();
    let soc = Soc::of([Record::from(start), alert("A-1", 0, "file=drop.exe").into()]);
    assert_eq!(ids(&soc, json!({"id": id})), json!(["A-1"]));
    for (entity, total) in [("DROP.exe", 1), ("c:\\tools\\drop.exe", 1), ("rop.exe", 0), ("pc", 1)]
    {
        assert_eq!(
            soc.answer("search_events", json!({"entity": entity}))["total"],
            total,
            "{entity}"
        );
    }
}

#[test]
fn entity_matches_any_identifier_whole() {
    let soc = Soc::of([
        alert("A-1", 0, "user=S-1-5-21-7-500 ip=2001:DB8:0::1"),
        alert("A-2", 0, "user=ann"),
    ]);
    for (entity, total) in [("s-1-5-21-7-500", 1), ("S-1-5-21-7", 0), ("2001:db8::0:1", 1)] {
        assert_eq!(
            soc.answer("count_alerts", json!({"entity": entity}))["total"],
            total,
            "{entity}"
        );
    }
}

#[test]
fn no_links_is_told_apart_from_nothing_to_link_by() {
    let soc = Soc::of([alert("A-1", 0, ""), alert("A-2", 0, "host=pc")]);
    let answer = |id| soc.answer("find_related", json!({"id": id}));
    assert!(answer("A-1")["message"].as_str().unwrap().contains("names no entity"));
    assert!(answer("A-2")["message"].as_str().unwrap().contains("No other alert"));
    assert_eq!((&answer("A-2")["found"], &answer("A-3")["found"]), (&json!(true), &json!(false)));
}

#[test]
fn entities_that_are_not_followed_are_declared() {
    let many = Vec::from_iter((0..501).map(|n| format!("email=u{n}@x.example"))).join(" ");
    let answer = Soc::of([alert("A-1", 0, &many)]).answer("find_related", json!({"id": "A-1"}));
    assert_eq!(column(&answer["coverage"]["warnings"], "code"), json!(["partial"]));
}
