//! `investigate_entity`: aliases among many records, and the bounds on the search for them.

use serde_json::json;
use soc_core::record::Record;

use crate::aliases::{ANN_ID, ANN_SID, BOB_SID, ask, names, naming, records, warnings};
use crate::process_tree::event;
use crate::support::Soc;

#[test]
fn a_name_that_is_tied_to_thousands_joins_none_of_them() {
    let victims = || (0..2_000).map(|n| format!("v{n}@corp.example"));
    let in_one = vec![format!("user evil@x.example {}", Vec::from_iter(victims()).join(" "))];
    let in_each = victims().take(300).map(|name| format!("user evil@x.example {name}")).collect();
    for mut alerts in [in_one, in_each] {
        alerts.push("user evil@x.example".into());
        let soc = Soc::of(records(alerts));
        for name in ["evil@x.example", "v7@corp.example"] {
            let answer = ask(&soc, name);
            assert_eq!(
                json!([answer["aliases"], answer["coverage"]["complete"]]),
                json!([null, false])
            );
        }
        assert_eq!(ask(&soc, "v7@corp.example")["alert_total"], 1);
    }
}

#[test]
fn a_long_chain_is_followed_part_of_the_way_and_says_so() {
    let soc =
        Soc::of(records((0..20).map(|n| format!("user n{n}@a.example n{}@a.example", n + 1))));
    let answer = ask(&soc, "n0@a.example");
    assert_eq!((names(&answer, "aliases").len(), warnings(&answer)), (6, json!(["partial"])));
}

#[test]
fn one_old_alert_among_many_gives_its_alias() {
    let mut all = records((0..450).map(|_| format!("user {ANN_ID}")));
    let mut old = naming("OLD", &format!("user {ANN_ID} ann@corp.example"));
    (old.timestamp, old.title) = ("2025-01-01T00:00:00Z".parse().ok(), Some("Other".into()));
    all.push(old.into());
    let answer = ask(&Soc::of(all), ANN_ID);
    assert_eq!(names(&answer, "aliases"), ["ann@corp.example"]);
    assert_eq!(warnings(&answer), json!(["sampled"]));
}

#[test]
fn events_tie_names_to_their_first_user_alone() {
    let own = format!("user=CORP\\ann user_alias={ANN_SID}");
    let mut lines = Vec::from_iter((10..300).map(|n| format!("{n} logon {own}")));
    lines.extend([
        format!("1 logon {own} user_alias=ann@corp.example"),
        format!("2 logon user=CORP\\before user_alias={ANN_SID}"),
        format!("3 reset user=CORP\\bob user=CORP\\ann user_alias={BOB_SID}"),
        format!("4 logon user=CORP\\bob user_alias={BOB_SID}"),
        format!("5 group user=CORP\\bob other_id={ANN_SID}"),
    ]);
    let mut all = records(["user ann@corp.example"]);
    all.extend(lines.iter().map(|line| Record::from(event(line))));
    let answer = ask(&Soc::of(all), "CORP\\ann");
    assert_eq!(names(&answer, "aliases"), ["CORP\\before", ANN_SID, "ann@corp.example"]);
    assert_eq!([&answer["alert_total"], &answer["events"]["count"]], [1, 294]);
    assert_eq!(warnings(&answer), json!([]));
}

#[test]
fn events_with_more_aliases_than_are_checked_are_declared() {
    let by =
        |n| event(&format!("{n} reset user=u{n} user=CORP\\ann user_alias=S-1-5-21-1-2-3-{n}"));
    let answer = ask(&Soc::of((0..150).map(by)), "CORP\\ann");
    assert_eq!(json!([answer["aliases"], warnings(&answer)]), json!([null, ["partial"]]));
}
