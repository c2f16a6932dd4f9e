//! The logs that have one entry a line.
//!
//! An input is used twice. As lines of a log, each must be a record or be counted. As the values of
//! one entry, written as its format says, it must come out as it went in and forge nothing.

use soc_core::record::{Event, Fields, Record};

use crate::file::{self, OPTIONS, options_for};

pub(crate) fn cef(input: &[u8]) {
    follows("CEF:0|Acme|Wall|1|100|Scan|5|src=192.0.2.1\n", input);
    let (name, value) = two_values(input);
    let (header, written) = (escaped(&name, "\\|"), escaped(&value, "\\="));
    let written = written.replace('\n', "\\n").replace('\r', "\\r");
    let fields = only_record(&format!(
        "CEF:0|Acme|Wall|1|100|{header}|5|src=192.0.2.1 msg={written} dst=192.0.2.2\n"
    ));
    has(&fields, [("name", name.trim()), ("severity", "5")]);
    has(&fields, [("src", "192.0.2.1"), ("dst", "192.0.2.2")]);
    has(&fields, is_plain(&value).then(|| ("msg", value.trim())));
}

pub(crate) fn leef(input: &[u8]) {
    follows("LEEF:1.0|Acme|Wall|1|Scan|src=192.0.2.1\n", input);
    let (name, value) = two_values(input);
    let value = value.replace(['\t', '\r', '\n'], " ");
    let (header, written) = (escaped(&name, "\\|"), escaped(&value, "\\="));
    let fields = only_record(&format!(
        "LEEF:1.0|Acme|Wall|1|{header}|src=192.0.2.1\tmsg={written}\tdst=192.0.2.2\n"
    ));
    has(&fields, [("eventId", name.trim()), ("src", "192.0.2.1"), ("dst", "192.0.2.2")]);
    has(&fields, is_plain(&value).then(|| ("msg", value.trim())));
}

pub(crate) fn pairs(input: &[u8]) {
    const START: &str = "date=2025-03-04 time=10:00:00 logid=1 type=utm subtype=ips vd=root";
    follows(&format!("{START}\n"), input);
    let (first, second) = two_values(input);
    let second = second.replace(['\r', '\n'], " ");
    let [attack, msg] = [&first, &second].map(|value| escaped(value, "\\\""));
    let fields = only_record(&format!(
        "{START} attack=\"{attack}\" srcip=192.0.2.1 msg=\"{msg}\" dstip=192.0.2.2\n"
    ));
    has(&fields, [("srcip", "192.0.2.1"), ("dstip", "192.0.2.2"), ("type", "utm")]);
    has(&fields, (!second.contains('\\')).then_some(("msg", second.as_str())));
}

pub(crate) fn syslog(input: &[u8]) {
    const PLAIN: &str = "<13>Mar  4 10:00:00 web-1 cron[1]: started\n";
    file::check(input);
    let (value, message) = two_values(input);
    let (written, message) = (escaped(&value, "\\\"]"), message.replace(['\r', '\n'], " "));
    let line =
        format!("<13>1 2025-03-04T10:00:00Z web-1 app 7 - [x@1 a=\"{written}\"] said {message}\n");
    let read = file::read(format!("{PLAIN}{line}"), &OPTIONS[2]);
    assert_eq!(read.report.records + read.report.skipped, 2, "{read:?}");
    let is_plain = |event: &Event| event.identity.id().raw().starts_with("syslog:");
    assert!(matches!(&read.records[0].1, Record::Event(event) if is_plain(event)), "{read:?}");
    // A message may be a vendor's record, with fields of its own.
    if let Some((_, Record::Event(event))) = read.records.get(1)
        && is_plain(event)
    {
        has(&event.fields, [("host", "web-1"), ("program", "app"), ("x@1.a", &value)]);
    }
}

pub(crate) fn zeek(input: &[u8]) {
    const HEADING: &str = "#separator \\x09\n#path\tnotice\n#fields\tts\tnote\tmsg\tid.orig_h\n";
    file::check(input);
    let value = String::from_utf8_lossy(input);
    let written = escaped(&value, "\\").replace('\t', "\\x09").replace('\n', "\\x0a");
    let fields = only_record(&format!("{HEADING}1741082400.5\tScan\t<{written}>\t192.0.2.1\n"));
    has(&fields, [("msg", format!("<{value}>").as_str()), ("id.orig_h", "192.0.2.1")]);
}

/// After a good first line, no line may go missing unnoticed.
fn follows(first: &str, input: &[u8]) {
    let bytes = [first.as_bytes(), input].concat();
    let read = file::checked(&bytes, options_for(input));
    // The file is refused as a whole.
    if read.report.problems.iter().any(|problem| problem.line.is_none()) {
        return;
    }
    let is_entry = |line: &str| {
        let is_remark = ["#", "//", "```", "-- "].iter().any(|mark| line.contains(mark));
        line.contains(|c: char| c.is_ascii_alphanumeric()) && !is_remark
    };
    let is_read = |number: u64| {
        read.ignored_lines.contains(&number) || read.records.iter().any(|(at, _)| *at == number)
    };
    let text = String::from_utf8_lossy(&bytes);
    let unread = (1..).zip(text.lines()).filter(|(at, line)| is_entry(line) && !is_read(*at));
    assert!(unread.count() as u64 <= read.report.skipped, "a line is lost: {read:?}");
}

/// The first line, and the rest.
fn two_values(input: &[u8]) -> (String, String) {
    let text = String::from_utf8_lossy(input);
    let (first, rest) = text.trim_end().split_once('\n').unwrap_or((&text, &text));
    (first.replace(['\r', '\n'], " "), rest.to_owned())
}

fn escaped(text: &str, special: &str) -> String {
    text.chars().flat_map(|c| special.contains(c).then_some('\\').into_iter().chain([c])).collect()
}

/// Many senders do not escape, so what these mean in a value is guessed.
fn is_plain(value: &str) -> bool {
    !value.contains(['\\', '\r', '\n']) && !value.trim_start().starts_with('"')
}

#[track_caller]
fn only_record(text: &str) -> Fields {
    let read = file::read(text, &OPTIONS[0]);
    let fields = match read.records.as_slice() {
        [(_, Record::Alert(alert))] if read.report.skipped == 0 => Some(alert.fields.clone()),
        _ => None,
    };
    assert!(fields.is_some(), "{text:?} gives {read:?}");
    fields.unwrap()
}

/// Each name has this value and no other.
#[track_caller]
fn has<'e>(fields: &Fields, expected: impl IntoIterator<Item = (&'e str, &'e str)>) {
    for (name, value) in expected {
        let found = fields.raw().filter(|field| field.name == name).map(|field| field.value);
        let expected = Vec::from_iter((!value.is_empty()).then_some(value));
        assert_eq!(Vec::from_iter(found), expected, "{name} in {fields:?}");
    }
}
