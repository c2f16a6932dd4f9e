//! The lines of an audit event become one event, however they lie and however the file grows.

use crate::follow::follow;
use crate::support::{plain, read, read_with};

/// The lines of a process's start.
fn start(serial: usize) -> [String; 4] {
    [
        ("SYSCALL", format!("arch=c000003e syscall=59 success=yes ppid=1 pid={serial}")),
        ("EXECVE", format!("argc=2 a0=\"job\" a1=\"{serial}\"")),
        ("PATH", "item=0 name=\"/bin/job\"".into()),
        ("PROCTITLE", "proctitle=\"job\"".into()),
    ]
    .map(|(kind, rest)| format!("type={kind} msg=audit(1741082400.000:{serial}): {rest}\n"))
}

fn interleaved() -> String {
    let events = [1, 2, 3].map(start);
    (0..4).flat_map(|line| events.iter().map(move |lines| lines[line].as_str())).collect()
}

#[test]
fn lines_among_others_give_the_same_events() {
    let mixed = read(interleaved()).clean();
    assert_eq!(mixed.values("command_line"), ["job 1", "job 2", "job 3"]);
    assert_eq!(mixed.summaries(), read([1, 2, 3].map(start).concat().concat()).summaries());
    let reversed: String = [1, 2, 3].iter().flat_map(|it| start(*it).into_iter().rev()).collect();
    assert_eq!(read(reversed).clean().summaries(), mixed.summaries());
}

#[test]
fn an_event_waits_for_its_lines_while_the_log_grows() {
    let half = start(1)[..2].concat();
    let waiting = read_with(&half, &plain().growing(true)).clean().report;
    assert!(waiting.unfinished && waiting.records == 0);
    assert_eq!(read(&half).clean().values("command_line"), ["job 1"]);

    let text = interleaved().repeat(2);
    let ends = text.match_indices('\n').map(|(at, _)| (at + 1, true));
    assert_eq!(follow(text.as_bytes(), ends), 0);
    follow(text.as_bytes(), (0..=text.len()).step_by(5).map(|length| (length, length % 4 > 0)));
}

#[test]
fn events_without_a_last_line_do_not_pile_up() {
    let text: String = (0..1000).map(|serial| start(serial)[..2].concat()).collect();
    let growing = read_with(&text, &plain().growing(true)).clean();
    assert!(growing.report.records > 850, "{}", growing.report.records);
    assert!(growing.values("type").iter().all(|types| types == "SYSCALL|EXECVE"));
    assert_eq!(read(&text).clean().report.records, 1000);
}

#[test]
fn an_endless_event_is_split_and_says_so() {
    let line = format!("type=PATH msg=audit(1741082400.000:1): name=\"{}\"\n", "a".repeat(50_000));
    let outcome = read(line.repeat(100));
    outcome.assert_problem("split in two");
    assert_eq!(outcome.report.records, 2);
}

#[test]
fn a_long_command_adds_few_names() {
    let arguments: String = (0..500).map(|number| format!(" a{number}=\"x{number}\"")).collect();
    let outcome = read(format!("type=EXECVE msg=audit(1741082400.000:1):{arguments}\n")).clean();
    assert!(outcome.values("command_line")[0].ends_with("x498 x499"));
    assert!(outcome.values("more_arguments")[0].starts_with("x32|x33"));
    assert_eq!(
        (outcome.values("a31"), outcome.values("a32")),
        (vec!["x31".into()], vec!["".into()])
    );
}

#[test]
fn records_sent_to_syslog_are_joined_too() {
    let sent = start(1).map(|line| format!("Mar  4 10:00:00 web-1 audispd: {line}")).concat();
    let outcome = read(format!("{sent}Mar  4 10:00:01 web-1 cron[2]: started\n")).clean();
    assert_eq!(outcome.values("action"), ["execve", "cron"]);
    assert_eq!(outcome.values("host"), ["web-1", "web-1"]);
}

#[test]
fn a_brace_that_is_never_closed_hides_no_later_value() {
    let line = "type=SOCKADDR msg=audit(1741082400.000:1): saddr={ laddr=192.0.2.1 lport=53 } \
                SADDR={ SADDR={ a={ pid=7\n";
    let outcome = read(line).clean();
    assert_eq!(outcome.values("pid"), ["7"]);
    assert!(outcome.values("saddr")[0].starts_with("laddr=192.0.2.1 lport=53"));
}
