//! The fixtures of the intel formats, field by field.

use serde_json::json;
use soc_core::record::Record;

use crate::mappings::{MD5, TEN, check};
use crate::support::read;

#[test]
fn abuse_ch() {
    check(
        "threatfox.csv",
        "threatfox",
        0,
        json!([
            {"indicator": "203.0.113.5:443", "classification": "malicious", "category": "botnet_cc",
             "malware": "Sample RAT", "confidence": "HIGH", "first_seen": TEN},
            {"indicator": "http://drop.example/#a", "classification": "malicious",
             "category": "payload_delivery", "confidence": "MEDIUM",
             "first_seen": "2025-03-04T11:00:00Z", "references": ["https://notes.example/2"]},
        ]),
    );
    check(
        "threatfox.json",
        "threatfox",
        0,
        json!([
            {"indicator": "c2.example", "classification": "malicious", "category": "botnet_cc",
             "first_seen": TEN},
            {"indicator": "203.0.113.6:80", "classification": "malicious", "category": "botnet_cc",
             "confidence": "LOW"},
        ]),
    );
    check(
        "urlhaus.csv",
        "urlhaus",
        0,
        json!([
            {"indicator": "http://203.0.113.7:8080/Bin.sh", "classification": "malicious",
             "category": "malware_download", "first_seen": TEN, "last_seen": "2025-03-05T10:00:00Z",
             "references": ["https://feed.example/url/9/"]},
        ]),
    );
    check(
        "feodo.json",
        "feodo",
        0,
        json!([
            {"indicator": "203.0.113.8", "classification": "malicious", "category": "botnet_cc",
             "malware": "Sample Bot", "last_seen": "2025-03-05T00:00:00Z"},
        ]),
    );
    let sample = |hash: &str| {
        json!(
            {"indicator": hash, "classification": "malicious", "category": "malware_sample",
             "first_seen": TEN}
        )
    };
    check("malwarebazaar.json", "malwarebazaar", 0, json!([sample(&MD5.repeat(2)), sample(MD5)]));
}

#[test]
fn stix() {
    let linked = |indicator| {
        json!(
            {"indicator": indicator, "classification": "malicious", "category": "malicious-activity",
             "malware": "Sample RAT", "confidence": "HIGH", "first_seen": TEN,
             "valid_from": TEN, "valid_until": "2026-03-04T10:00:00Z"}
        )
    };
    check(
        "stix.json",
        "stix",
        2,
        json!([linked("203.0.113.9"), linked(MD5),
            {"indicator": "http://a.example/", "classification": "unknown",
             "category": "only with other conditions"},
            {"indicator": "198.51.100.0/24", "classification": "clean", "category": "benign",
             "revoked": true},
        ]),
    );
}

#[test]
fn a_stix_value_is_malicious_only_if_it_satisfies_its_pattern_alone() {
    let (sha1, to) = ("ab".repeat(20), "network-traffic:dst_ref");
    let (both, hashes) = ("a.example b.example", &format!("{MD5} {sha1}"));
    let cases = [
        ("[$a] OR ([$b] WITHIN 5 SECONDS)", both, "malicious"),
        ("[$a AND file:size > 5 OR $b]", "b.example", "malicious"),
        ("[file:size > 5 AND ($a OR $b)]", both, "unknown"),
        ("[$a] FOLLOWEDBY [$b]", both, "unknown"),
        ("[$a] OR [$b] FOLLOWEDBY [process:pid = 4]", both, "unknown"),
        ("[$a] AND [network-traffic:dst_port = 4444]", "a.example", "unknown"),
        ("[$a] AND [$to.type = 'ipv4-addr']", "a.example", "unknown"),
        ("[$a] REPEATS 5 TIMES", "a.example", "unknown"),
        ("[$a AND NOT EXISTS file:name]", "a.example", "unknown"),
        ("[$md5 AND file:name = 'run.exe']", MD5, "unknown"),
        ("[$md5] AND [$sha1]", hashes, "unknown"),
        ("[$md5 AND $sha1 AND file:size = 70]", hashes, "malicious"),
        ("[$to.type = 'ipv4-addr' AND $to.value = '192.0.2.1']", "192.0.2.1", "malicious"),
        (
            "[$to.value = '192.0.2.1' AND network-traffic:dst_port IN (1, 2)]",
            "192.0.2.1",
            "suspicious",
        ),
        (
            "[$a] START t'2025-01-01T00:00:00Z' STOP t'2025-02-01T00:00:00Z'",
            "a.example",
            "suspicious",
        ),
        ("[domain-name:value NOT = 'a.example' OR url:value <> 'b.example']", "", ""),
        ("[file:name = 'run.exe' OR app:id = 'com.sample.app' OR url:value IN ()]", "", ""),
        ("[url:value LIKE '%.a.example' OR url:value LIKE 'b.example']", "b.example", "malicious"),
        ("/* seen */ [domain-name:value=='a.example'] // twice", "a.example", "malicious"),
        ("[domain-name:resolves_to_refs[0].value = '192.0.2.1']", "192.0.2.1", "malicious"),
        ("[url:value = 'http://a.example/ AND \\'x']", "http://a.example/%20AND%20'x", "malicious"),
        ("[ipv4-addr:value IN ('192.0.2.1', '192.0.2.2')]", "192.0.2.1 192.0.2.2", "malicious"),
    ];
    let indicator =
        |pattern: &str| json!({"type": "indicator", "id": "indicator--1", "pattern": pattern});
    for (pattern, listed, verdict) in cases {
        let pattern = pattern
            .replace("$a", "domain-name:value = 'a.example'")
            .replace("$b", "domain-name:value = 'b.example'")
            .replace("$md5", &format!("file:hashes.MD5 = '{MD5}'"))
            .replace("$sha1", &format!("file:hashes.'SHA-1' = '{sha1}'"))
            .replace("$to", to);
        let outcome = read(indicator(&pattern).to_string()).clean();
        let listed: Vec<_> = listed.split_whitespace().collect();
        assert_eq!(outcome.column("indicator"), json!(listed), "{pattern}");
        assert_eq!(
            outcome.column("classification"),
            json!(vec![verdict; listed.len()]),
            "{pattern}"
        );
        assert_eq!(outcome.report.ignored, u64::from(listed.is_empty()), "{pattern}");
    }
    read(indicator("[url:value = 'open").to_string()).assert_problem("not valid STIX");
}

#[test]
fn misp() {
    let attribute = |indicator, classification, category| {
        json!(
            {"indicator": indicator, "classification": classification, "category": category,
             "malware": "Sample RAT", "first_seen": "2025-03-04T00:00:00Z"}
        )
    };
    check(
        "misp.json",
        "misp",
        1,
        json!([
            attribute("c2.example", "suspicious", "Network activity"),
            attribute(MD5, "malicious", "Payload delivery"),
        ]),
    );
}

#[test]
fn plain_lists() {
    let listed = |indicator| json!({"indicator": indicator, "classification": "suspicious"});
    let drop = json!(
        {"indicator": "198.51.100.0/24", "classification": "suspicious", "references": ["SBL1"]}
    );
    check(
        "list.txt",
        "list",
        0,
        json!([
            listed("203.0.113.1"),
            listed("2001:db8::1"),
            drop,
            listed("bad.example"),
            listed("https://bad.example/a;b#c"),
            listed(MD5)
        ]),
    );
    check("drop.jsonl", "list", 1, json!([drop]));
    check("hosts.txt", "list", 2, json!([listed("miner.example"), listed("pool.example")]));
    check(
        "tor.txt",
        "list",
        0,
        json!([{"indicator": "203.0.113.2",
        "classification": "suspicious", "category": "tor_exit", "last_seen": TEN}]),
    );
    assert_eq!(read(r#"["192.0.2.1"]"#).clean().summaries(), json!([listed("192.0.2.1")]));
}

#[test]
fn an_alerts_indicators_are_no_list_of_a_report() {
    let cases = [
        "date,host,indicator,type\n2025-03-04,ws-1,a.example,domain\n",
        "timestamp,severity,title,indicator,type\n2025-03-04,high,Beacon,a.example,domain\n",
        "dataType,data,ioc,message\ndomain,a.example,false,Our site\n",
        r#"{"id":"7","title":"Phish","severity":"high","host":"ws-1","created":"2025-03-04",
            "indicators":[{"type":"domain","indicator":"a.example"}]}"#,
    ];
    for text in cases {
        let outcome = read(text);
        assert!(outcome.records.iter().all(|(_, it)| !matches!(it, Record::Intel(_))), "{text}");
    }
    let native = read("type,value,category\ndomain,a.example,c2\n").clean();
    assert_eq!(native.report.formats, ["native"]);
}

#[test]
fn a_comment_in_a_stix_pattern_ends_where_it_is_closed() {
    let with = |rest: &str| {
        let pattern = format!("[domain-name:value = 'a.example'] {rest}");
        read(json!({"type": "indicator", "id": "indicator--1", "pattern": pattern}).to_string())
    };
    let hidden = with("/*/ OR [domain-name:value = 'b.example'] /**/").clean();
    assert_eq!(hidden.column("indicator"), json!(["a.example"]));
    with("/* AND [file:size = 5]").assert_problem("not valid STIX");
}
