//! Formats that a user writes.

use serde_json::json;
use soc_formats::check_format;

use crate::mappings::TEN;
use crate::support::{options, read, read_with};

const ACME: &str = r#"
name = "acme"
label = "Acme EDR"
kind = "alerts"
recognise = ["hit.rule & sensor"]
lists = ["reply.hits"]
only = "hit.kind?=threat"

[derive]
time = ["{day} {clock}"]

[fields]
time = ["derived.time"]
last_seen = ["until", "later"]
zone = ["zone"]
title = ["hit.rule"]
severity = ["hit.score"]
status = ["state"]
host = ["things.name if things.type=host"]
user = ["parent.tenant"]

[severity]
from = { low = 0, high = 80 }

[status]
closed = ["shut"]
"#;

#[test]
fn a_users_format_is_recognised_beside_the_built_in_ones() {
    let hit = json!({"sensor": 1, "day": "2025-03-04", "clock": "11:00", "zone": "Europe/Berlin",
        "until": "2025-03-04T10:30:00Z", "later": "2025-03-04T12:00:00Z", "state": "Shut",
        "hit": {"rule": "Dropper", "score": 91},
        "things": [{"type": "file", "name": "a.exe"}, {"type": "host", "name": "ws-14"}]});
    let noise = json!({"sensor": 1, "hit": {"rule": "Heartbeat", "kind": "health"}});
    let reply = json!({"tenant": "ann", "reply": {"hits": [hit, noise]}}).to_string();
    assert_eq!(read(&reply).report.records, 0);
    let own = options(json!({"definitions": [ACME]}));
    let outcome = read_with(reply, &own).clean();
    assert_eq!(
        outcome.summaries(),
        json!([{"timestamp": TEN, "last_seen": "2025-03-04T12:00:00Z", "title": "Dropper",
                "severity": "HIGH", "status": "closed", "host": "ws-14", "user": "ann"}])
    );
    assert_eq!((outcome.report.format().as_deref(), outcome.report.ignored), (Some("acme"), 1));
    assert_eq!(read_with(crate::support::alert("A-1"), &own).clean().report.records, 1);
}

#[test]
fn a_line_is_described_by_a_pattern_or_by_columns() {
    let head = "name = 'acme'\nlabel = 'a'\nkind = 'alerts'\nfields = { time = ['at'], title = ['what'] }\n";
    for (line, text) in [
        (
            r"contains = ['HIT']
           pattern = '^(?<at>\S+) HIT (?<what>.+)'",
            "2025-03-04T10:00:00Z HIT Dropper, held\n",
        ),
        (
            "contains = [',HIT,']\ncolumns = ['at', '', 'what']",
            "2025-03-04T10:00:00Z,HIT,\"Dropper, held\",7\n",
        ),
    ] {
        let own = options(json!({"definitions": [format!("{head}[line]\n{line}")]}));
        for header in ["", "<13>Mar  4 10:00:01 gateway acme[7]: "] {
            let outcome = read_with(format!("{header}{text}"), &own).clean();
            assert_eq!(outcome.summaries(), json!([{"timestamp": TEN, "title": "Dropper, held"}]));
        }
    }
}

#[test]
fn a_fault_in_a_format_is_named() {
    let sample = "\n[[sample]]\ntext = '{\"sensor\": 1, \"hit\": {\"rule\": \"a\"}}'\nrecords = [{ title = \"a\" }]";
    let whole = format!("{ACME}{sample}");
    check_format(&whole).unwrap();
    for (old, new, message) in [
        ("recognise =", "recognize =", "line 5: unknown field `recognize`"),
        ("title = [", "titel = [", "no key \"titel\""),
        ("title = [", "malware = [", "for alerts takes only"),
        ("hit.rule & sensor", "!sensor", "would claim any entry"),
        ("\"acme\"", "\"Acme EDR\"", "up to 32 of a-z"),
        ("\"acme\"", "\"native\"", "reserved"),
        ("high = 80", "severe = 80", "unknown variant `severe`"),
        ("label =", "like = 'nothing'\nlabel =", "nothing.toml"),
        ("label =", "line = { contains = ['a'], pattern = '(?<a>' }\nlabel =", "`pattern`"),
        ("title = \"a\"", "title = \"b\"", "sample 1: record 1: title is \"a\", not \"b\""),
        ("title = \"a\"", "name = \"a\"", "no field `name`"),
        ("[{ title = \"a\" }]", "[]", "gives 1 records"),
    ] {
        let error = check_format(&whole.replacen(old, new, 1)).unwrap_err().to_string();
        assert!(error.contains(message), "{new}: {error}");
    }
}
