//! `investigate_entity`: one thing under many names, and never on a guess.

use serde_json::{Value, json};
use soc_core::record::{Alert, Common, Entity, EntityKind, EntityRole, Record, Severity};

use crate::process_tree::event;
use crate::released_store::ReleasedStore;
use crate::support::{Soc, alert, asset, column};

pub(crate) const ANN_ID: &str = "89e9aaaa-0000-4000-8000-000000000001";
const BOB_ID: &str = "89e9aaaa-0000-4000-8000-000000000002";
pub(crate) const ANN_SID: &str = "S-1-5-21-1-2-3-1001";
pub(crate) const BOB_SID: &str = "S-1-5-21-1-2-3-1002";

/// An alert from `KIND NAME NAME; KIND NAME`. Each part is one thing, and `_` is a space.
pub(crate) fn naming(id: &str, things: &str) -> Alert {
    let mut alert = alert(json!({"id": id, "timestamp": "2025-03-10T09:00:00Z", "title": "Seen"}));
    for (number, thing) in (1..).zip(things.split(';')) {
        let mut words = thing.split_whitespace();
        let kind = EntityKind::from_word(words.next().unwrap()).unwrap();
        for name in words {
            let mut entity = Entity::new(kind, &name.replace('_', " "), EntityRole::Related);
            entity.thing = Some(number);
            alert.entities.push(entity);
        }
    }
    alert
}

/// The alerts `A-0`, `A-1` and so on.
pub(crate) fn records<T: AsRef<str>>(alerts: impl IntoIterator<Item = T>) -> Vec<Record> {
    let one = |(n, things): (usize, T)| naming(&format!("A-{n}"), things.as_ref()).into();
    alerts.into_iter().enumerate().map(one).collect()
}

pub(crate) fn ask(soc: &Soc, entity: &str) -> Value {
    soc.answer("investigate_entity", json!({"entity": entity}))
}

/// The names in one of the answer's lists, sorted.
pub(crate) fn names(answer: &Value, list: &str) -> Vec<String> {
    let rows = answer[list].as_array().into_iter().flatten();
    let mut names = Vec::from_iter(rows.map(|row| row["entity"].as_str().unwrap().to_owned()));
    names.sort();
    names
}

pub(crate) fn warnings(answer: &Value) -> Value {
    column(&answer["coverage"]["warnings"], "code")
}

fn chain() -> Vec<Record> {
    records([
        format!("user ann@corp.example {ANN_ID}"),
        format!("user {ANN_ID} {ANN_SID}"),
        format!("user {ANN_SID} CORP\\ann ann; user bob@corp.example {BOB_ID}"),
        "user ann".into(),
        "email ann@corp.example".into(),
        format!("user {BOB_ID}"),
    ])
}

#[test]
fn ties_chain_and_each_record_counts_once_under_any_name() {
    let all = [ANN_ID, "CORP\\ann", ANN_SID, "ann", "ann@corp.example"];
    for soc in [Soc::of(chain()), Soc::over(ReleasedStore::new(chain()))] {
        for name in all {
            let answer = ask(&soc, &name.to_uppercase());
            assert_eq!(
                json!([answer["kind"], answer["alert_total"]]),
                json!(["user", 5]),
                "{name}"
            );
            let others = Vec::from_iter(all.into_iter().filter(|other| *other != name));
            assert_eq!(names(&answer, "aliases"), others);
            assert_eq!(warnings(&answer), json!([]));
        }
        let answer = ask(&soc, "ann@corp.example");
        assert_eq!(column(&answer["aliases"], "joined_by"), json!(["A-0", "A-1", "A-2", "A-2"]));
        assert_eq!(answer["also_linked"], json!(["bob@corp.example"]));
    }
}

#[test]
fn a_tie_outside_the_window_holds_within_it() {
    let mut old = naming("OLD", &format!("user ann@corp.example {ANN_ID}"));
    old.timestamp = "2025-01-01T00:00:00Z".parse().ok();
    let soc = Soc::of([old, naming("NEW", &format!("user {ANN_ID}"))]);
    let answer =
        soc.answer("investigate_entity", json!({"entity": "ann@corp.example", "since": "1d"}));
    assert_eq!(column(&answer["recent_alerts"], "id"), json!(["NEW"]));
}

fn admins() -> Soc {
    let mut all = records([
        "user admin CORP\\admin",
        "user admin LAB\\admin",
        "user admin LAB\\admin",
        "user admin",
    ]);
    all.push(event("1 logon user=admin").into());
    Soc::of(all)
}

#[test]
fn two_admins_stay_two() {
    let answer = ask(&admins(), "corp\\admin");
    assert_eq!(column(&answer["recent_alerts"], "id"), json!(["A-0"]));
    assert_eq!(json!([answer["aliases"], answer["events"]["count"]]), json!([null, 0]));
    assert_eq!(
        answer["ambiguous"],
        json!([{"entity": "admin", "kind": "user", "alert_total": 1, "event_total": 1}])
    );
    assert_eq!(warnings(&answer), json!(["ambiguous"]));
}

#[test]
fn a_bare_name_of_several_things_lists_them() {
    let answer = ask(&admins(), "admin");
    assert_eq!(json!([answer["aliases"], answer["alert_total"]]), json!([null, 4]));
    let mut rows = Vec::from_iter(answer["candidates"].as_array().unwrap().iter());
    rows.sort_by_key(|row| row["alert_total"].as_u64());
    assert_eq!(column(&json!(rows), "entity"), json!(["CORP\\admin", "LAB\\admin"]));
    assert_eq!(column(&json!(rows), "alert_total"), json!([1, 2]));
}

#[test]
fn a_short_host_name_is_no_bridge() {
    let soc = Soc::of(records([
        "host web web.east.example",
        "host web web.west.example",
        "host web.west.example",
    ]));
    let answer = ask(&soc, "web.east.example");
    assert_eq!(json!([answer["aliases"], answer["alert_total"]]), json!([null, 1]));
    assert_eq!(names(&ask(&soc, "web"), "candidates"), ["web.east.example", "web.west.example"]);
}

#[test]
fn the_same_account_in_another_domain_makes_a_bare_name_ambiguous_without_a_tie() {
    let with = |other: &str| {
        let mut all = records(["user admin CORP\\admin", "user admin"]);
        all.push(alert(json!({"id": "B", "user": other})).into());
        ask(&Soc::of(all), "CORP\\admin")
    };
    assert_eq!(with("LAB\\admin")["alert_total"], 1);
    let answer = with("admin@corp.example");
    assert_eq!(answer["alert_total"], 2);
    assert_eq!(names(&answer, "likely_same"), ["admin@corp.example"]);
}

#[test]
fn what_many_things_share_joins_nothing() {
    for (kind, shared) in [
        ("user", "S-1-5-18"),
        ("user", "S-1-5-80-1-2-3-4-5"),
        ("user", "NT_AUTHORITY\\SYSTEM"),
        ("user", "root"),
        ("user", "00000000-0000-0000-0000-000000000000"),
        ("host", "localhost.corp.example"),
        ("host", "10.0.0.7"),
    ] {
        let own = if kind == "user" { "ann@a.example" } else { "pc.a.example" };
        let soc = Soc::of(records([format!("{kind} {own} {shared}"), format!("{kind} {shared}")]));
        let answer = ask(&soc, own);
        assert_eq!(json!([answer["aliases"], answer["alert_total"]]), json!([null, 1]), "{shared}");
        assert_eq!(ask(&soc, &shared.replace('_', " "))["aliases"], Value::Null, "{shared}");
    }
    for (kind, bare, one, other) in [
        ("host", "ip-10-0-0-7.ec2.internal", "i-0123456789abcdef0", "i-0123456789abcdef1"),
        ("host", "macbook.local", ANN_ID, BOB_ID),
        ("user", "WORKGROUP\\ann", "ann@a.example", "ann@b.example"),
    ] {
        let soc = Soc::of(records([one, other].map(|name| format!("{kind} {bare} {name}"))));
        assert_eq!(ask(&soc, one)["alert_total"], 1, "{bare}");
    }
}

#[test]
fn a_user_a_host_and_a_program_of_one_name_stay_apart() {
    let mut all = records([
        "user backup CORP\\backup",
        "host backup backup.corp.example",
        "process backup",
        "user backup",
    ]);
    all.push(alert(json!({"id": "U", "user": "backup"})).into());
    all.push(alert(json!({"id": "H", "host": "backup"})).into());
    let soc = Soc::of(all);
    let user = ask(&soc, "CORP\\backup");
    assert_eq!((names(&user, "aliases"), &user["alert_total"]), (vec!["backup".into()], &json!(2)));
    assert_eq!(warnings(&user), json!(["ambiguous"]), "A-3 is not dropped in silence");
    assert_eq!(ask(&soc, "backup.corp.example")["alert_total"], 2);
}

#[test]
fn a_renamed_account_is_one_and_a_reused_name_is_two() {
    let renamed =
        Soc::of(records(["old", "new"].map(|name| format!("user CORP\\{name} {ANN_SID}"))));
    assert_eq!(names(&ask(&renamed, "CORP\\new"), "aliases"), ["CORP\\old", ANN_SID]);

    let reused = Soc::of(records([
        format!("user CORP\\ann {ANN_SID}"),
        format!("user CORP\\ann {BOB_SID}"),
        format!("user {BOB_SID}"),
    ]));
    let by_name = ask(&reused, "CORP\\ann");
    assert_eq!(names(&by_name, "candidates"), [ANN_SID, BOB_SID]);
    assert_eq!([&by_name["alert_total"], &ask(&reused, ANN_SID)["alert_total"]], [2, 1]);
}

#[test]
fn a_bare_name_beside_a_reused_one_is_as_ambiguous() {
    let ends = [ANN_SID, BOB_SID, ""];
    let soc = Soc::of(records(ends.map(|sid| format!("user ann CORP\\ann {sid}"))));
    assert_eq!(names(&ask(&soc, ANN_SID), "ambiguous"), ["CORP\\ann", "ann"]);
    assert_eq!(names(&ask(&soc, "ann"), "candidates"), [ANN_SID, BOB_SID]);
}

#[test]
fn cloned_machines_share_a_sid_and_not_an_account() {
    let soc = Soc::of(records(["PC1", "PC2"].map(|pc| format!("user {pc}\\admin {ANN_SID}"))));
    let answer = ask(&soc, "PC1\\admin");
    assert_eq!(
        (names(&answer, "ambiguous"), &answer["alert_total"]),
        (vec![ANN_SID.into()], &json!(1))
    );
}

#[test]
fn an_id_in_each_directory_is_one_account_if_they_share_its_sid() {
    let soc =
        Soc::of(records([ANN_ID, BOB_ID].map(|id| format!("user a@b.example {id} {ANN_SID}"))));
    assert_eq!(names(&ask(&soc, "a@b.example"), "aliases"), [ANN_ID, BOB_ID, ANN_SID]);
}

#[test]
fn a_chain_that_ends_at_another_account_is_cut() {
    let soc = Soc::of(records([
        format!("user ann@corp.example {ANN_SID}"),
        format!("user bob@corp.example {BOB_SID}"),
        "user ann@corp.example desk@corp.example".into(),
        "user bob@corp.example desk@corp.example".into(),
    ]));
    let answer = ask(&soc, ANN_SID);
    assert_eq!(names(&answer, "aliases"), ["ann@corp.example"]);
    assert_eq!(warnings(&answer), json!(["ambiguous"]));
}

#[test]
fn the_inventory_ties_names_and_not_addresses() {
    let mut machine = asset("pc-1.corp.example", "10.0.0.1", Severity::High);
    machine.aliases = vec!["PC-1".into(), ANN_ID.into()];
    let mut all = records(["host pc-1".into(), format!("host {ANN_ID}"), "ip 10.0.0.1".into()]);
    let mut started = event("1 logon host=other");
    started.common.push(Common::HostAlias, "pc-9.corp.example");
    all.extend([machine.into(), started.into()]);
    let soc = Soc::of(all);
    for name in ["pc-1", "pc-1.corp.example", ANN_ID] {
        let answer = ask(&soc, name);
        assert_eq!(
            json!([answer["alert_total"], answer["asset"]["matched_by"]]),
            json!([2, "name"])
        );
        assert_eq!(column(&answer["aliases"], "joined_by"), json!(["inventory", "inventory"]));
    }
    let address = ask(&soc, "10.0.0.1");
    assert_eq!(json!([address["alert_total"], address["aliases"]]), json!([1, null]));
}

#[test]
fn a_short_name_of_two_assets_lists_both() {
    let names_of_assets = ["web.east.example", "web.west.example"];
    let soc = Soc::of(names_of_assets.map(|name| asset(name, "10.0.0.1", Severity::Low)));
    assert_eq!(names(&ask(&soc, "web"), "candidates"), names_of_assets);
}
