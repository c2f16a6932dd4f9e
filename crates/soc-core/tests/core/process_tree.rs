//! `process_tree`.

use std::time::Duration;

use proptest::prelude::*;
use serde_json::{Value, json};
use soc_core::record::{Alert, Common, Event, Record};

use crate::support::{Soc, column, seeded, time};

const START: &str = "2025-03-10T00:00:00Z";

/// An event from `SECONDS CLASS name=value ...`, on the host `pc` unless it names one. Its other
/// times are in seconds too.
pub(crate) fn event(line: &str) -> Event {
    let mut words = line.split_whitespace();
    let after = Duration::from_secs_f64(words.next().unwrap().parse().unwrap());
    let mut event = Event::new(line, time(START).plus(after));
    match words.next().unwrap() {
        class @ ("start" | "end") => {
            event.common.push(Common::EventClass, &format!("process_{class}"))
        }
        class => event.common.push(Common::EventClass, class),
    }
    for (name, value) in words.map(|word| word.split_once('=').unwrap()) {
        let name = match name {
            "name" => "process",
            "guid" => "process_guid",
            "ppid" => "parent_pid",
            "pname" => "parent_process",
            "pguid" => "parent_guid",
            other => other,
        };
        let value = match name.ends_with("_started") {
            true => time(START).plus(Duration::from_secs(value.parse().unwrap())).to_string(),
            false => value.to_owned(),
        };
        event.common.push(Common::from_word(name).unwrap(), &value);
    }
    if !line.contains("host=") {
        event.common.push(Common::Host, "pc");
    }
    event
}

pub(crate) fn soc(log: &str) -> Soc {
    Soc::of(log.trim().lines().map(|line| event(line.trim())))
}

pub(crate) fn tree(log: &str, process: &str) -> Value {
    soc(log).answer("process_tree", json!({"host": "PC", "process": process}))
}

pub(crate) fn names(tree: &Value) -> Value {
    json!([column(&tree["ancestors"], "name"), column(&tree["descendants"], "name")])
}

const OFFICE: &str = r"
    10 start name=C:\Office\WINWORD.EXE pid=20 guid={B} ppid=10 pguid={A} pname=C:\explorer.exe user=ann
    20 start name=C:\cmd.exe pid=30 guid=c ppid=20 pguid=b pname=C:\Office\WINWORD.EXE command_line=cmd/c
    21 start name=C:\ps.exe pid=40 guid=d ppid=30 pguid=c pname=C:\cmd.exe
    22 start name=C:\ping.exe pid=50 guid=e ppid=30 pguid=c pname=C:\cmd.exe
    23 start name=C:\whoami.exe pid=60 guid=f ppid=40 pguid=d pname=C:\ps.exe
    24 network name=C:\ps.exe pid=40 guid=d
    25 end name=C:\cmd.exe pid=30 guid=c
    26 start name=C:\other.exe pid=70 guid=g ppid=30 pguid=c host=pc-2";

#[test]
fn a_tree_goes_up_to_a_parent_that_is_only_named_and_down_in_order() {
    let tree = tree(OFFICE, "CMD");
    assert_eq!(
        names(&tree),
        json!([["WINWORD.EXE", "explorer.exe"], ["ps.exe", "whoami.exe", "ping.exe"]])
    );
    assert_eq!(column(&tree["descendants"], "depth"), json!([1, 2, 1]));
    assert_eq!(column(&tree["ancestors"], "link"), json!(["guid", "named"]));
    assert_eq!(column(&tree["ancestors"], "started"), json!(["2025-03-10T00:00:10Z", null]));
    assert_eq!(column(&tree["ancestors"], "user"), json!(["ann", null]));
    assert_eq!(
        [&tree["process"]["ended"], &tree["chain_break"]],
        ["2025-03-10T00:00:25Z", "no_start_record"]
    );
}

#[test]
fn a_process_is_found_by_pid_guid_path_or_any_of_its_events() {
    let expected = json!([["cmd.exe", "WINWORD.EXE", "explorer.exe"], ["whoami.exe"]]);
    for process in ["40", "0x28", "{D}", r"c:\PS.exe"] {
        assert_eq!(names(&tree(OFFICE, process)), expected, "{process}");
    }
    for line in OFFICE.lines().filter(|line| line.contains(" pid=40")) {
        let id = event(line.trim()).identity.id().clone();
        assert_eq!(names(&soc(OFFICE).answer("process_tree", json!({"id": id}))), expected);
    }
    let oldest = tree(OFFICE, "explorer.exe");
    assert_eq!([&oldest["process"]["pid"], &oldest["descendants"][4]["pid"]], [10, 50]);
    assert_eq!(tree(OFFICE, "md.exe")["found"], false);
}

#[test]
fn an_alert_leads_to_its_process_under_another_spelling_of_the_host() {
    let of_alert = |process: &str, pids: &[&str]| {
        let mut alert = Alert::new("A-1");
        (alert.host, alert.process) = (Some("PC.corp.example".into()), Some(process.into()));
        alert.timestamp = Some(time("2025-03-10T00:05:00Z"));
        pids.iter().for_each(|pid| alert.common.push(Common::Pid, pid));
        let events = OFFICE.trim().lines().map(|line| Record::from(event(line)));
        Soc::of(events.chain([alert.into()])).answer("process_tree", json!({"id": "A-1"}))
    };
    for (process, pids) in
        [("cmd /c x", &["30"][..]), ("cmd/c", &[]), (r#""C:\a b\cmd.exe" /k"#, &[])]
    {
        assert_eq!(
            of_alert(process, pids)["process"]["started"],
            "2025-03-10T00:00:20Z",
            "{process}"
        );
    }
    assert_eq!(
        column(&of_alert("cmd /c ping", &["30", "50"])["candidates"], "pid"),
        json!([50, 30])
    );
    let unlogged = &of_alert("evil.exe -q", &["30"])["process"];
    assert_eq!(json!([unlogged["name"], unlogged["started"]]), json!(["evil.exe", null]));
}

#[test]
fn a_process_that_ended_long_before_an_alert_is_not_its_process() {
    let mut alert = Alert::new("A-1");
    (alert.host, alert.process) = (Some("pc".into()), Some("cmd.exe".into()));
    alert.timestamp = Some(time("2025-03-10T09:00:00Z"));
    let events = OFFICE.trim().lines().map(|line| Record::from(event(line)));
    let soc = Soc::of(events.chain([alert.into()]));
    assert_eq!(soc.answer("process_tree", json!({"id": "A-1"}))["found"], false);
}

#[test]
fn a_reused_pid_with_another_name_is_no_parent() {
    let log = "10 start name=old.exe pid=8 ppid=4 pname=init.exe
               90 start name=child.exe pid=9 ppid=8 pname=new.exe";
    let child = tree(log, "child.exe");
    assert_eq!(
        (names(&child), &child["chain_break"]),
        (json!([["new.exe"], []]), &json!("pid_reused"))
    );
    assert_eq!(tree(log, "old.exe")["descendants"], json!([]));
}

#[test]
fn a_pid_whose_process_has_ended_is_no_parent() {
    let log = "10 start name=sh.exe pid=8 ppid=4 pname=init.exe
               20 end name=sh.exe pid=0x8
               20.5 start name=own.exe pid=7 ppid=8 pname=sh.exe
               90 start name=child.exe pid=9 ppid=8 pname=sh.exe";
    assert_eq!(column(&tree(log, "child.exe")["ancestors"], "started"), json!([null]));
    assert_eq!(names(&tree(log, "sh.exe")), json!([["init.exe"], ["own.exe"]]));
}

#[test]
fn at_tells_the_holders_of_a_pid_apart() {
    let soc = soc("10 start name=a.exe pid=8 ppid=4
                   11 start name=of-first.exe pid=9 ppid=8
                   12.4 start name=a.exe pid=8 ppid=4
                   13 start name=of-second.exe pid=10 ppid=8");
    let ask = |process, at: Value| {
        soc.answer("process_tree", json!({"host": "pc", "process": process, "at": at}))
    };
    let unsure = ask("8", Value::Null);
    assert_eq!(
        (&unsure["found"], column(&unsure["candidates"], "pid")),
        (&json!(false), json!([8, 8]))
    );
    for process in ["8", "a.exe"] {
        for (at, child) in
            [("11", "of-first.exe"), ("12", "of-second.exe"), ("50", "of-second.exe")]
        {
            let tree = ask(process, json!(format!("2025-03-10T00:00:{at}Z")));
            assert_eq!(column(&tree["descendants"], "name"), json!([child]), "{process} {at}");
        }
    }
}

#[test]
fn one_start_in_two_logs_is_one_process() {
    // Some shippers lose Sysmon's pid, and the Security log has no GUID.
    let log = "10 start name=cmd.exe guid=b ppid=4 pguid=a pname=services.exe
               11.5 start name=cmd.exe pid=0x10 ppid=0x4 pname=services.exe
               10.1 start name=net.exe guid=c ppid=16 pguid=b pname=cmd.exe
               10.2 start name=net.exe guid=d ppid=16 pguid=b pname=cmd.exe
               11.6 start name=net.exe pid=0x11 ppid=0x10 pname=cmd.exe
               11.7 start name=net.exe pid=0x12 ppid=0x10 pname=cmd.exe";
    for process in ["cmd.exe", "16", "b"] {
        let tree = tree(log, process);
        assert_eq!(names(&tree), json!([["services.exe"], ["net.exe", "net.exe"]]), "{process}");
        assert_eq!(column(&tree["descendants"], "pid"), json!([17, 18]));
    }
}

#[test]
fn the_execs_of_one_pid_are_one_process() {
    let log = "1 start name=/usr/sbin/cron pid=5 ppid=1
               9000 start name=/bin/sh pid=8 ppid=5 command_line=sh-c
               9001 start name=/bin/id pid=9 ppid=8
               9002 start name=/bin/python pid=8 ppid=5
               9003 start name=/bin/curl pid=10 ppid=8";
    assert_eq!(names(&tree(log, "id"))[0], json!(["sh", "cron", null]));
    assert_eq!(names(&tree(log, "curl"))[0], json!(["python", "cron", null]));
    assert_eq!(names(&tree(log, "sh")), json!([["cron", null], ["id", "curl"]]));
    let cron = tree(log, "cron");
    assert_eq!(names(&cron)[1], json!(["python", "id", "curl"]));
    assert_eq!(cron["descendants"][0]["also_ran"], json!(["sh-c"]));
    assert!(cron["message"].as_str().unwrap().contains("by pid alone"));
}

#[test]
fn other_events_carry_the_chain_past_a_missing_start() {
    let log = "10 network name=b.exe pid=2 ppid=1 pname=a.exe user=ann
               20 start name=c.exe pid=3 ppid=2 pname=b.exe";
    assert_eq!(names(&tree(log, "c.exe"))[0], json!(["b.exe", "a.exe"]));
}

#[test]
fn a_busy_process_without_a_start_does_not_hide_its_namesake() {
    let busy = String::from_iter((2..300).map(|n| format!("{n} file name=svc.exe pid=8\n")));
    let log = format!("1 logon name=svc.exe pid=4 user=ann\n{busy}");
    let candidates = &tree(&log, "svc.exe")["candidates"];
    assert_eq!(
        [column(candidates, "pid"), column(candidates, "user")],
        [json!([8, 4]), json!([null, null])]
    );
    let then =
        soc(&log).answer("process_tree", json!({"process": "svc", "at": "2025-03-10T00:00:09Z"}));
    assert_eq!(then["process"]["pid"], 8);
}

#[test]
fn a_cycle_ends_the_chain() {
    let tree = tree("1 start name=a guid=a1 pguid=b1\n2 start name=b guid=b1 pguid=a1", "a");
    assert_eq!((names(&tree), &tree["chain_break"]), (json!([["b"], []]), &json!("cycle")));
}

#[test]
fn limits_are_declared() {
    let long = "x".repeat(3_000);
    let chain = (1..60)
        .map(|n| format!("{n} start name=p{n} pid={n} ppid={} command_line={long}\n", n - 1));
    let deep = tree(&String::from_iter(chain), "p30");
    let lengths = ["ancestors", "descendants"].map(|list| deep[list].as_array().unwrap().len());
    assert_eq!((lengths, &deep["chain_break"]), ([20, 10], &json!("limit")));

    let children = (2..150).map(|n| format!("{n} start name=c pid={n} ppid=1\n"));
    let wide = tree(&format!("1 start name=p pid=1\n{}", String::from_iter(children)), "p");
    assert_eq!(wide["coverage"]["complete"], false);
}

#[test]
fn a_call_names_one_process_and_needs_events() {
    for arguments in [json!({}), json!({"host": "pc"}), json!({"id": "a", "process": "b"})] {
        assert_eq!(soc(OFFICE).refusal("process_tree", arguments)["guard"], "one_process");
    }
    let refusal = Soc::of([Alert::new("A-1")]).refusal("process_tree", json!({"id": "A-1"}));
    assert_eq!(refusal["guard"], "no_source");
}

proptest! {
    #![proptest_config(seeded(40))]

    /// A machine with six pids and two programs, whose true tree is known.
    #[test]
    fn pids_alone_give_the_true_tree(steps in prop::collection::vec((2..8_usize, 1..8_usize, 0..2), 1..25)) {
        let mut holders = [None; 8];
        let (mut log, mut parents) = (vec!["0 start name=init pid=1 command_line=0".to_owned()], vec![0]);
        holders[1] = Some(0);
        for (second, (pid, parent_pid, program)) in (1..).zip(steps) {
            let Some(parent) = holders[parent_pid].filter(|_| pid != parent_pid) else { continue };
            let own = parents.len();
            log.push(format!("{second} start name=p{program} pid={pid} ppid={parent_pid} command_line={own}"));
            parents.push(parent);
            holders[pid] = Some(own);
        }
        let above = |own: usize| std::iter::successors(Some(own), |at| (*at > 0).then(|| parents[*at])).skip(1);
        let soc = soc(&log.join("\n"));
        for (own, line) in log.iter().enumerate() {
            let tree = soc.answer("process_tree", json!({"id": event(line).identity.id()}));
            let numbers = |list: &str| {
                let rows = tree[list].as_array().unwrap().iter();
                Vec::from_iter(rows.map(|row| row["command_line"].as_str().unwrap().parse::<usize>().unwrap()))
            };
            prop_assert_eq!(numbers("ancestors"), Vec::from_iter(above(own)));
            let mut below = numbers("descendants");
            below.sort_unstable();
            prop_assert_eq!(below, Vec::from_iter((0..log.len()).filter(|other| above(*other).any(|at| at == own))));
        }
    }
}
