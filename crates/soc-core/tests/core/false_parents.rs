//! What keeps `process_tree` from taking another process for a parent.

use serde_json::{Value, json};
use soc_core::record::{Alert, Common, Record};

use crate::process_tree::{event, names, soc, tree};
use crate::support::{Soc, column, time};

/// Whether `old` is shown as the parent of `child`, which must be the same from both ends.
fn is_linked(log: &str) -> bool {
    let is_above = tree(log, "child")["ancestors"][0]["command_line"] == "old";
    let line = log.lines().find(|line| line.contains("command_line=old")).unwrap();
    let old = soc(log).answer("process_tree", json!({"id": event(line.trim()).identity.id()}));
    assert_eq!(names(&old)[1] == json!(["child"]), is_above, "{log}");
    is_above
}

#[test]
fn a_process_that_was_created_at_another_time_is_no_parent() {
    for (own, named, expected) in [
        ("process_started=100", 100, true),
        ("process_started=100", 103, true),
        ("process_started=100", 800, false),
        ("process_started=100", 20, false),
        // A sensor that starts late reports the processes that it finds.
        ("process_started=20", 20, true),
        ("", 20, true),
        ("", 800, false),
    ] {
        let log = format!(
            "100 start name=cmd pid=8 command_line=old {own}
             900 start name=child pid=9 ppid=8 pname=cmd parent_started={named}"
        );
        assert_eq!(is_linked(&log), expected, "{log}");
    }
}

#[test]
fn a_named_grandparent_is_looked_for_at_the_time_of_the_parents_creation() {
    let child = "900 start name=child pid=9 ppid=8 pname=cmd parent_started=200 \
                 grandparent_process=shell grandparent_pid=7";
    assert_eq!(names(&tree(child, "child"))[0], json!(["cmd", "shell"]));
    let log = format!(
        "100 start name=shell pid=7 ppid=1 pname=first
         300 start name=shell pid=7 ppid=2 pname=second
         {child}"
    );
    assert_eq!(names(&tree(&log, "child"))[0], json!(["cmd", "shell", "first"]));
}

#[test]
fn only_a_processs_own_events_carry_its_chain_on() {
    for (other, named) in [
        ("name=b pid=8 process_started=10", "pname=b ppid=8 parent_started=95"),
        ("name=b pid=8", "pname=b ppid=8 parent_started=95"),
        ("name=/tmp/b pid=8", "pname=/bin/b ppid=8"),
        ("name=b guid=Zm9v", "pname=b pguid=Zm9V"),
        ("name=b pid=8\n70 boot", "pname=b ppid=8"),
    ] {
        let log = format!("50 file ppid=1 pname=a {other}\n100 start name=child pid=9 {named}");
        assert_eq!(names(&tree(&log, "child"))[0], json!(["b"]), "{log}");
    }
}

#[test]
fn no_pid_outlasts_a_boot() {
    let many = String::from_iter((0..150).map(|n| format!("{} boot\n", 1_000 * (n + 1))));
    for (between, expected) in [
        ("500 boot", false),
        ("120 boot", false),
        ("902 boot", false),
        (r"500 start name=C:\Windows\System32\wininit.exe pid=5 ppid=4 pname=smss.exe", false),
        (r"500 start name=C:\Windows\System32\wininit.exe pid=5 ppid=4 pname=cmd.exe", true),
        ("500 boot host=other", true),
        ("50 boot\n950 boot", true),
        // The first processes are older than the record of their boot, or than its later records.
        ("102 boot", true),
        ("90 boot event_code=12\n130 boot event_code=6005", true),
        ("90 boot event_code=12\n130 boot event_code=12", false),
        (&format!("{many}500 boot"), false),
        (&format!("{many}50 boot"), true),
    ] {
        let log = format!(
            "100 start name=svc pid=8 command_line=old
             {between}
             900 start name=child pid=9 ppid=8 pname=svc"
        );
        assert_eq!(is_linked(&log), expected, "{between}");
    }
}

#[test]
fn a_process_neither_runs_nor_ends_after_a_boot() {
    let log = "100 start name=svc pid=8\n500 boot\n900 end name=svc pid=8";
    assert_eq!(tree(log, "svc")["process"]["ended"], Value::Null);
    let late = json!({"host": "pc", "process": "8", "at": "2025-03-10T00:10:00Z"});
    let message = soc(log).answer("process_tree", late)["message"].to_string();
    assert!(message.contains("None that fits ran at that time"), "{message}");
}

#[test]
fn a_namesake_in_another_folder_is_no_parent() {
    let system = r"C:\Windows\System32\a.exe";
    for (own, named, expected) in [
        (system, r"C:\Users\Public\a.exe", false),
        (system, r"D:\Windows\System32\a.exe", false),
        (system, r"C:\Temp\Windows\System32\a.exe", false),
        (system, r"\Device\HarddiskVolume2\Temp\a.exe", false),
        (system, r"\\files\c\a.exe", false),
        (system, r"c:/windows/SYSTEM32/A.EXE", true),
        (system, r"\Device\HarddiskVolume2\Windows\System32\a.exe", true),
        (system, r"\??\C:\Windows\System32\a.exe", true),
        (system, r"\\?\C:\Windows\Temp\..\Sysnative\a.exe", true),
        (system, r"C:\\Windows\\System32\\a.exe", true),
        (system, r"\SystemRoot\System32\a.exe", true),
        (system, r"%windir%\System32\a.exe", true),
        (system, "a.exe", true),
        (r"C:\ProgramData\a.exe", r"C:\PROGRA~3\a.exe", true),
        (r"C:\Temporary\a.exe", r"C:\PROGRA~3\a.exe", false),
        (r"\\files\apps\x\a.exe", r"\Device\Mup\files\apps\x\a.exe", true),
        (r"\\files\apps\x\a.exe", r"Z:\x\a.exe", true),
        ("/usr/bin/sh", "/bin/sh", true),
        ("/private/tmp/sh", "/tmp/sh", true),
        ("/usr/bin/sh", "./sh", true),
        ("/usr/bin/sh", "/tmp/sh", false),
        ("/usr/bin/sh", "/usr/local/bin/sh", false),
    ] {
        for (own, named) in [(own, named), (named, own)] {
            let log = format!(
                "100 start name={own} pid=8 command_line=old
                 900 start name=child pid=9 ppid=8 pname={named}"
            );
            assert_eq!(is_linked(&log), expected, "{own} {named}");
        }
    }
}

#[test]
fn an_alert_is_not_about_a_namesake_in_another_folder() {
    for (path, is_its_own) in [(r"c:\windows\a.exe", true), (r"C:\Temp\a.exe", false)] {
        let mut alert = Alert::new("A-1");
        (alert.host, alert.process) = (Some("pc".into()), Some(path.into()));
        alert.timestamp = Some(time("2025-03-10T00:05:00Z"));
        alert.common.push(Common::Pid, "8");
        let start = event(r"100 start name=C:\Windows\a.exe pid=8 ppid=4");
        let soc = Soc::of([Record::from(start), alert.into()]);
        let process = &soc.answer("process_tree", json!({"id": "A-1"}))["process"];
        assert_eq!(process["started"].is_string(), is_its_own, "{path}");
    }
}

#[test]
fn records_of_one_time_go_by_their_sequence() {
    // Other numbers give other ids, by which a store orders the records of one time.
    for first in 95..105 {
        let lines = [
            "1 start name=/bin/env pid=8 ppid=5",
            "1 start name=/bin/nohup pid=8 ppid=5",
            "1 start name=/bin/early pid=9 ppid=8",
            "1 start name=/tmp/last pid=8 ppid=5",
            "4 start name=/bin/late pid=10 ppid=8",
        ];
        let numbered = lines.iter().zip(first..).map(|(line, n)| format!("{line} sequence={n}\n"));
        let log = String::from_iter(numbered);
        assert_eq!(names(&tree(&log, "early"))[0][0], "nohup");
        let parent = &tree(&log, "late")["ancestors"][0];
        assert_eq!(
            json!([parent["name"], parent["also_ran"]]),
            json!(["last", ["/bin/env", "/bin/nohup"]])
        );
        assert_eq!(tree(&log, "env")["process"]["name"], "env");
    }
}

#[test]
fn ids_in_base64_differ_by_their_letter_case() {
    let log = "10 start name=evil pid=10 guid=YWJjMGFh
               40 start name=good pid=20 guid=YWJjMGFH
               70 start name=child pid=30 guid=Y2hpbGQx ppid=20 pguid=YWJjMGFH";
    let ancestors = &tree(log, "child")["ancestors"];
    assert_eq!(column(ancestors, "pid"), json!([20]));
    assert_eq!(names(&tree(log, "YWJjMGFh")), json!([[], []]));
    assert_eq!(names(&tree(log, "YWJjMGFH")), json!([[], ["child"]]));
}
