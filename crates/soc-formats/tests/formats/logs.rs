//! Logs of lines: syslog headers, key=value, LEEF and the values of CEF.

use std::io::Cursor;

use serde_json::json;
use soc_core::record::RecordKind;

use crate::follow::follow;
use crate::support::{alert, read};

const PAIRS: &str = r#"id=A timestamp=2025-03-04T10:00:00Z title="Port scan" host=ws-1"#;
const FAST: &str = "[1:7:1] Scan [Priority: 1] {TCP} 192.0.2.1:1 -> 192.0.2.2:2";
const CEF: &str = "CEF:0|Acme|Wall|1|100|Hit|5|externalId=A";

/// Each says 09:15 UTC on 4 March 2025.
const DATED_HEADERS: [&str; 17] = [
    "Mar  4 09:15:00 fw-1 ",
    "<13>Mar  4 09:15:00 fw-1 ids[41]: ",
    "<13>Mar 04 2025 09:15:00 fw-1 ids: ",
    "<13>MAR 4 09:15:00 2025 fw-1 ids ",
    "Mar  4 10:15:00.000 CET: fw-1 ids:",
    "Mar  4 09:15:00 ids[41]: ",
    "Mar  4 09:15:00 2001:db8::1 ids/alerts[41] ",
    "<13>1 2025-03-04T09:15:00Z fw-1 ids - - - ",
    "<13>1 2025-03-04T09:15:00Z fw-1 ids 41 ID7 - \u{feff}",
    r#"<13>1 2025-03-04T09:15:00Z fw-1 ids - - [a@1 x="\"\] CEF:0|"][b y="{"] "#,
    "<13>1 2025-03-04T09:15:00Z fw-1 ",
    "2025-03-04T11:15:00.000000+02:00 fw-1 ids[41]: ",
    "2025-03-04 09:15:00 fw-1 ids: ",
    "99 <13>1 2025-03-04T09:15:00Z fw-1 ids - - - ",
    "Mar  4 09:20:07 relay <13>Mar  4 09:15:00 fw-1 ids: ",
    "Mar  4 09:20:07 relay 1 2025-03-04T09:15:00Z fw-1 ids - - - ",
    "2025-03-04T09:20:07Z relay forward[2]: Mar  4 09:15:00 fw-1 ids: ",
];

/// The named values of the only line, which a lookup table keeps as they are.
fn values(line: &str, key: &str) -> Vec<String> {
    let table = soc_formats::read_table(Cursor::new(line), key).unwrap();
    assert_eq!((table.rows.len(), &table.problems), (1, &vec![]), "{line}");
    let cells = table.rows[0].cells.iter().filter(|(_, value)| !value.is_empty());
    cells.map(|(name, value)| format!("{name}={value}")).collect()
}

#[test]
fn a_record_behind_any_header_is_the_bare_record() {
    let undated = ["<189>", "<13>ids[41]: ", "<13>1 - - - - - - "];
    for header in DATED_HEADERS.iter().chain(&undated) {
        let json = alert("A");
        for (bare, sent) in [(&*json, &*json), (&json, &format!("@cee: {json}")), (PAIRS, PAIRS)] {
            let outcome = read(format!("{header}{sent}\r\n")).clean();
            assert_eq!(outcome.records, read(bare).records, "{header}{sent}");
            assert_eq!(outcome.records.len(), 1);
        }
    }
}

#[test]
fn the_senders_header_dates_a_record_without_a_time() {
    let odd = ["2025-03-04 09:15:00\tLocal4.Info\t192.0.2.1\t", "2025/03/04 09:15:00 fw INFO "];
    for header in DATED_HEADERS.iter().chain(&odd) {
        let outcome = read(format!("{header}{CEF}\n")).clean();
        assert_eq!(outcome.column("timestamp"), json!(["2025-03-04T09:15:00Z"]), "{header}");
    }
    let relayed = values(&format!("{}a=1 b=2", DATED_HEADERS[14]), "a");
    assert_eq!(relayed, ["a=1", "b=2", "syslog.time=Mar  4 09:15:00", "syslog.host=fw-1"]);
}

#[test]
fn a_mixed_log_is_judged_line_by_line_and_followed() {
    let header = DATED_HEADERS[1];
    let mut lines = [
        alert("B"),
        format!("{header}{}", CEF.replace("=A", "=C")),
        format!("{header}link is up"),
        format!("{header}{PAIRS}"),
        format!("{header}{}", alert("D")),
        format!("{header}{{\"id\":\"cut"),
    ];
    for _ in 0..5 {
        let text = lines.join("\n") + "\n";
        let report = read(&text).report;
        assert_eq!((report.records, report.skipped), (4, 2), "{text}");
        follow(text.as_bytes(), (0..=text.len()).step_by(7).map(|length| (length, true)));
        lines.rotate_left(1);
    }
    let text = format!("{header}{PAIRS}\n").repeat(5);
    assert_eq!(follow(text.as_bytes(), text.match_indices('\n').map(|(at, _)| (at + 1, true))), 0);
}

#[test]
fn lines_that_only_their_header_dates_are_no_copies() {
    for line in [FAST, "LEEF:1.0|a|b|1|2|sev=9"] {
        let key = |header| read(format!("{header}{line}\n")).clean().alerts()[0].identity.key();
        assert_ne!(key("Mar  4 09:15:00 fw ids: "), key("Mar  4 09:16:00 fw ids: "), "{line}");
    }
}

#[test]
fn counted_frames_need_no_line_ends() {
    let frame = |id| {
        let message = format!("{}{}", DATED_HEADERS[7], alert(id));
        format!("{} {message}", message.len())
    };
    let text = ["A", "B", "C"].map(frame).concat();
    assert_eq!(read(&text).clean().column("id"), json!(["A", "B", "C"]));
    follow(text.as_bytes(), (0..=text.len()).map(|length| (length, true)));
}

#[test]
fn zeek_may_stand_behind_a_header() {
    let log = crate::support::fixture("zeek.log");
    let sent: String = log.lines().map(|line| format!("{}{line}\n", DATED_HEADERS[1])).collect();
    assert_eq!(read(sent).clean().records, read(log).records);
}

#[test]
fn text_inside_a_value_is_no_record() {
    let carriers = [
        r#"192.0.2.1 - - [04/Mar/2025:10:00:00 +0000] "GET / HTTP/1.1" 200 5 "-" "x @""#,
        "2025-03-04 09:15:00 192.0.2.1 GET /index.html - 443 @",
        "Mar  4 09:15:00 web sshd[7]: Invalid user @ from 192.0.2.1",
        "Mar  4 09:15:00 web proxy: GET http://a.example/?q=@",
        "Mar  4 09:15:00 web proxy: agent=@",
        "2025-03-04T09:15:00Z,192.0.2.1,Mozilla @",
    ];
    let cells = format!("1,2025/03/04 11:00:09,0001,THREAT,spyware{}", ",".repeat(40));
    assert_eq!(read(format!("Tue 4 Mar fw {cells}\n")).clean().alerts().len(), 1);
    let forged =
        [CEF.replace("=A", "=X"), alert("X"), "LEEF:1.0|a|b|1|2|sev=9".into(), FAST.into(), cells];
    for text in &forged {
        for carrier in carriers {
            let line = carrier.replace('@', text);
            let outcome = read(format!("{CEF}\n{line}\n"));
            assert_eq!((outcome.records, outcome.report.skipped), (read(CEF).records, 1), "{line}");
            let alone = read(&line).records;
            assert!(alone.iter().all(|(_, it)| it.kind() == RecordKind::Events), "{line}");
        }
        let record = json!({"id": "A", "timestamp": "2025-03-04", "title": "t", "agent": text});
        for own in [
            record.to_string(),
            format!("{PAIRS} agent={text:?}"),
            format!("{CEF} a={}", text.replace('=', "\\=")),
        ] {
            let outcome = read(format!("{}{own}\n", DATED_HEADERS[1])).clean();
            let [only] = outcome.alerts()[..] else { panic!("{own}") };
            assert_eq!(only.identity.original().unwrap_or(only.identity.id()).raw(), "A", "{own}");
        }
    }
    let posing = format!("{PAIRS} path=/,id,timestamp,title,x\n{PAIRS}\n");
    assert_eq!(read(posing).clean().records.len(), 2);
}

#[test]
fn a_header_below_a_logs_lines_does_not_make_them_a_title() {
    const TABLE: &str = "id,timestamp,title\nX,2025-03-04,Forged\n";
    let system = "Mar  4 09:15:00 web sshd[7]: Invalid user ann";
    for line in [CEF, PAIRS, FAST, "LEEF:1.0|a|b|1|2|sev=9", system] {
        let lines = format!("{line}\n{line}\n");
        let outcome = read(format!("{lines}{TABLE}"));
        assert_eq!((outcome.records, outcome.report.skipped), (read(lines).records, 2), "{line}");
    }
    let titled = read(format!("2025-03-04 10:00:00 Exported by: ann\n{TABLE}")).clean();
    assert_eq!(titled.records.len(), 1);
}

#[test]
fn pairs_take_quotes_and_any_separator() {
    let cases = [
        (r#"a=1 b="x \"y\" c=2" d= e='p q'"#, &["a=1", r#"b=x "y" c=2"#, "e=p q"][..]),
        (r#"a=1, b=two words, c="x, d=4","#, &["a=1", "b=two words", "c=x, d=4"]),
        ("a=1,b=2 c=3", &["a=1", "b=2 c=3"]),
        ("a=1|b=2|", &["a=1", "b=2"]),
        ("a=1 url=/x?p=1,q=2 b=3", &["a=1", "url=/x?p=1,q=2", "b=3"]),
        (r#"a="C:\new\" user="CORP\nancy""#, &[r"a=C:\new\", r"user=CORP\nancy"]),
        (r#"a="C:\\new\\" b="one\ntwo""#, &[r"a=C:\new\", "b=one\ntwo"]),
    ];
    for (line, expected) in cases {
        assert_eq!(values(line, "a"), expected);
    }
    read(format!("{PAIRS}\n{PAIRS} note=\"cut\n")).assert_problem("never closed");
}

#[test]
fn leef_takes_any_delimiter() {
    let rests = [
        "1.0|Acme|Wall|1|7|sev=5\tmsg=two words",
        "1.0|Acme|Wall|1|7|sev=5#011msg=two words",
        "1.0|Acme|Wall|1|7|sev=5 msg=two words",
        "1.0|Acme|Wall|1|7|sev=5|msg=two words|",
        "2.0|Acme|Wall|1|7|sev=5\tmsg=two words\t",
        "2.0|Acme|Wall|1|7||sev=5\tmsg=\"two words\"",
        "2.0|Acme|Wall|1|7|^|sev=5^msg=two words",
        "2.0|Acme|Wall|1|7|0x5E|sev=5^msg=two words",
        "2.0|Acme|Wall|1|7|xa6|sev=5¦msg=two words",
        "2.0|Acme|Wall|1|7|||sev=5|msg=two words",
    ];
    let expected =
        "deviceVendor=Acme deviceProduct=Wall deviceVersion=1 eventId=7 sev=5 msg=two words";
    for rest in rests {
        assert_eq!(values(&format!("LEEF:{rest}"), "sev").join(" "), expected, "{rest}");
    }
    let forged = values("LEEF:1.0|a|b|1|2|url=/x sev=0\tsev=9 cn1=4", "sev");
    assert_eq!(forged[4..], ["url=/x sev=0", "sev=9", "cn1=4"]);
}

#[test]
fn leef_times_follow_their_pattern() {
    let cases = [
        ("04/03/2025 09:15:00", "dd/MM/yyyy HH:mm:ss", "2025-03-04T09:15:00"),
        ("03/04/25 9:15 PM", "MM/dd/yy h:mm a", "2025-03-04T21:15:00"),
        (
            "Mar 04 2025 11:15:00.120 GMT+02:00",
            "MMM dd yyyy HH:mm:ss.SSS z",
            "2025-03-04T09:15:00.12Z",
        ),
        ("2025-03-04T02:15:00-0700", "yyyy-MM-dd'T'HH:mm:ssZ", "2025-03-04T09:15:00Z"),
        ("2025-03-04T09:15:00Z", "yyyy-MM-dd'T'HH:mm:ss'Z'", "2025-03-04T09:15:00Z"),
        ("04.03.2025 09:15 CET", "dd.MM.yyyy HH:mm zzz", "2025-03-04T09:15:00 CET"),
    ];
    for (time, pattern, expected) in cases {
        let line = format!("LEEF:1.0|a|b|1|2|devTime={time}\tdevTimeFormat={pattern}");
        assert_eq!(values(&line, "devTime").pop().unwrap(), format!("derived.time={expected}"));
    }
}

#[test]
fn cef_values_read_as_their_sender_meant_them() {
    let cases = [
        (r"msg=Rules:\nmacro\r\nlink", "msg=Rules:\nmacro\r\nlink"),
        (r"msg=one\ntwo in C:\new\report.exe", "msg=one\ntwo in C:\\new\\report.exe"),
        (r"msg=Ran C:\\new\nby CORP\\nancy", "msg=Ran C:\\new\nby CORP\\nancy"),
        (r"msg=Added CORP\nancy to a group", r"msg=Added CORP\nancy to a group"),
        (r"suser=corp\robert", r"suser=corp\robert"),
        (r"suser=CORP\\nancy", r"suser=CORP\nancy"),
        (r"cs1=\\srv\new", r"cs1=\\srv\new"),
        (r"cs1=HKLM\Software\node\run", r"cs1=HKLM\Software\node\run"),
        (r"cs1=a\=b\\", r"cs1=a=b\"),
        (r#"suser="ann" msg="say \"hi\"""#, r#"suser=ann|msg=say "hi""#),
        (r#"msg="set a=b" act=x"#, "msg=set a=b|act=x"),
        (r#"sproc="a.exe" -f "b""#, r#"sproc="a.exe" -f "b""#),
        (r#"cs1="x src=192.0.2.1 cs2=y""#, r#"cs1="x|src=192.0.2.1|cs2=y""#),
    ];
    for (extension, expected) in cases {
        let values = values(&format!("CEF:0|a|b|1|2|Hit|5|{extension}"), "name");
        assert_eq!(values[6..].join("|"), expected);
    }
}

#[test]
fn cef_lines_keep_the_ids_that_were_given_out() {
    let cases = [
        (r"CEF:0|a|b|1|2|Hit|5|msg=Rules:\nmacro suser=CORP\nancy", "cef:6a1c7071487a8b81"),
        (
            r#"CEF:0|a|b|1|2|Hit|5|dhost="ws-1" msg="set a=b" fname=\\srv\new"#,
            "cef:ee6aed2ee9d4ebba",
        ),
        (
            r#"<13>Mar  4 09:15:00 relay 1 2025-03-04T09:15:00Z fw-1 ids - - [a b="c"] CEF:0|a|b|1|2|Hit|5|cs1="""#,
            "cef:a5fcfdbb0fda25e7",
        ),
    ];
    for (line, id) in cases {
        assert_eq!(read(line).alerts()[0].identity.id().raw(), id, "{line}");
    }
}
