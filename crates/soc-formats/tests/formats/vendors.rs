//! The odd things that particular products write.

use serde_json::{Value, json};

use crate::support::{alert, read};

fn one(record: Value) -> Value {
    read(record.to_string()).clean().summaries()[0].take()
}

fn wazuh(data: Value) -> Value {
    json!({"id": "1.1", "timestamp": "2025-03-04T10:00:00Z", "rule": {"id": "1", "level": 5},
           "agent": {"id": "000", "name": "manager"}, "data": data})
}

#[test]
fn an_alert_keeps_all_its_hosts_users_and_addresses() {
    let graph = one(json!({"providerAlertId": "p", "createdDateTime": "2025-03-04", "evidence": [
        {"deviceDnsName": "pc-a"}, {"deviceDnsName": "pc-b"}, {"deviceDnsName": "pc-a"},
        {"userAccount": {"accountName": "ann"}}, {"userAccount": {"accountName": "bob"}},
        {"ipAddress": "192.0.2.1"}, {"ipAddress": "192.0.2.2"},
    ]}));
    let names = ["host", "other_hosts", "user", "other_users", "src_ip", "other_ips"];
    assert_eq!(
        json!(names.map(|name| &graph[name])),
        json!(["pc-a", ["pc-b"], "ann", ["bob"], "192.0.2.1", ["192.0.2.2"]])
    );
    // `dvc` stands in for a missing `dest`, and is no second host.
    let splunk = read("_time,search_name,dest,dvc\n1741082400,Scan,\"h1\nh2\",ids-1\n").clean();
    assert_eq!(splunk.column("host"), json!(["h1"]));
    assert_eq!(splunk.column("other_hosts"), json!([["h2"]]));
}

#[test]
fn hosts_and_users_that_an_export_joined_are_lists() {
    let names = |text: &str| {
        let outcome = read(text).clean();
        json!(
            ["host", "other_hosts", "user", "other_users"]
                .map(|name| outcome.column(name)[0].clone())
        )
    };
    let row = |cells: &str| format!("id,timestamp,title,host,user\nA-1,,Scan,{cells}\n");
    for joined in [
        row(r#""a, b",ann;corp\bob"#),
        row("a; b;,\"ann\ncorp\\bob\""),
        row(r#""['a', 'b']","[""ann"", ""corp\\bob""]""#),
        "kibana.alert.rule.name,host.name,user.name\nScan,\"a, b\",\"ann, corp\\bob\"\n".into(),
    ] {
        assert_eq!(names(&joined), json!(["a", ["b"], "ann", ["corp\\bob"]]), "{joined}");
    }
    let hayabusa = json!({"RuleTitle": "Spray", "Level": "med", "Computer": "a ¦ b"});
    assert_eq!(names(&hayabusa.to_string()), json!(["a", ["b"], null, null]));

    let whole = row(r#""CN=a,OU=b","Doe, Ann""#);
    assert_eq!(names(&whole), json!(["CN=a,OU=b", null, "Doe, Ann", null]));
    // JSON has arrays for lists, and a cluster must be able to match what is served.
    let elastic = json!({"kibana.alert.rule.name": "Scan", "host.name": "a,b", "user.name": "x;y"});
    assert_eq!(names(&elastic.to_string()), json!(["a,b", null, "x;y", null]));

    for hosts in ["a\nb\nc", "a,\nb,\nc", "a,b\nc", "a;\r\nb\r\n\r\nc\r\nb"] {
        let ticket = read(format!("number,short_description,cmdb_ci\nINC1,Down,\"{hosts}\"\n"));
        assert_eq!(ticket.clean().column("hosts"), json!([["a", "b", "c"]]), "{hosts:?}");
    }
}

#[test]
fn a_collector_is_not_the_host() {
    assert_eq!(one(wazuh(json!({"srcuser": "ann"})))["host"], "manager");
    for data in [json!({"integration": "office365"}), json!({"devname": "fw-1"})] {
        assert_eq!(one(wazuh(data))["host"], Value::Null);
    }
    for (module, host) in [("suricata", Value::Null), ("endpoint", json!("box-1"))] {
        let event =
            json!({"event": {"kind": "alert", "module": module}, "host": {"name": "box-1"}});
        assert_eq!(one(event)["host"], host);
    }
}

#[test]
fn what_an_export_adds_does_not_make_another_alert() {
    let key = |record: Value| read(record.to_string()).clean().alerts()[0].identity.key();
    let mut shipped = wazuh(json!({}));
    shipped["@timestamp"] = "2025-03-04T10:00:00Z".into();
    shipped["input"] = json!({"type": "log"});
    assert_eq!(key(shipped), key(wazuh(json!({}))));
    let notable = |row, host| json!({"_time": "1741082400", "search_name": "S", "_serial": row, "dest": host});
    assert_eq!(key(notable("0", "h1")), key(notable("7", "h1")));
    assert_ne!(key(notable("0", "h1")), key(notable("0", "h2")));
}

#[test]
fn sentinels_rows_and_its_api_give_versions_of_one_alert() {
    let table = "SystemAlertId,TimeGenerated,Status\na-1,2025-03-04,New\na-1,2025-03-05,Resolved\n";
    let api = json!({"properties": {"systemAlertId": "a-1", "timeGenerated": "2025-03-06",
                                    "alertDisplayName": "Scan", "severity": "High"}});
    let (table, api) = (read(table).clean(), read(api.to_string()).clean());
    let [new, resolved] = table.alerts()[..] else { panic!() };
    assert!(new.identity == resolved.identity && new.updated < resolved.updated);
    assert_eq!(
        (&api.alerts()[0].identity, api.column("severity")),
        (&new.identity, json!(["HIGH"]))
    );
}

#[test]
fn guardduty_has_ipv6_addresses() {
    let action = json!({"awsApiCallAction": {"remoteIpDetails": {"ipAddressV6": "2001:db8::5"}}});
    let finding = one(json!({"service": {"serviceName": "guardduty", "action": action}}));
    assert_eq!(finding["src_ip"], "2001:db8::5");
}

#[test]
fn a_hit_with_fields_in_place_of_its_source_is_read() {
    let fields = json!({"kibana.alert.rule.name": ["Scan"], "host.name": ["pc-a"]});
    let alert = one(json!({"hits": {"hits": [{"_id": "1", "fields": fields}]}}));
    assert_eq!([&alert["title"], &alert["host"]], ["Scan", "pc-a"]);
}

#[test]
fn a_record_is_not_ignored_for_resembling_an_event() {
    let native = json!({"id": "A", "timestamp": "2025-03-04", "title": "Scan",
                        "event_type": "malware", "flow_id": 1});
    assert_eq!(one(native)["title"], "Scan");
    let indicator = json!({"@timestamp": "2025-03-04", "event": {"kind": "enrichment"}});
    read(indicator.to_string()).assert_problem("not recognised");
}

#[test]
fn a_jira_ticket_with_a_resolution_is_closed() {
    let rows =
        "Issue key,Summary,Status,Resolution\nS-1,a,Parked,Duplicate\nS-2,b,Parked,Unresolved\n";
    assert_eq!(read(rows).clean().column("status"), json!(["closed", null]));
}

#[test]
fn only_the_latest_version_of_a_stix_indicator_is_listed() {
    let version = |modified, name| {
        json!({"type": "indicator", "id": "indicator--1", "created": "2025-03-01T00:00:00Z",
               "modified": modified, "pattern": format!("[domain-name:value = '{name}']")})
    };
    let objects = [
        version("2025-03-01T00:00:00.000Z", "first.example"),
        version("2025-03-03T00:00:00Z", "third.example"),
        version("2025-03-02T00:00:00Z", "second.example"),
    ];
    let outcome = read(json!({"type": "bundle", "objects": objects}).to_string()).clean();
    assert_eq!(
        (outcome.column("indicator"), outcome.report.ignored),
        (json!(["third.example"]), 2)
    );
}

#[test]
fn a_misp_uri_is_an_indicator() {
    let attribute = json!({"type": "uri", "value": "http://bad.example/a", "to_ids": true});
    assert_eq!(one(attribute)["indicator"], "http://bad.example/a");
}

#[test]
fn a_record_that_follows_a_torn_one_on_its_line_is_read() {
    let torn = alert("A-2");
    for cut in 1..torn.len() {
        let text = format!(
            "{}\n{}{}\n{}\n",
            alert("A-1"),
            torn.split_at(cut).0,
            alert("A-3"),
            alert("A-4")
        );
        let outcome = read(text);
        assert_eq!(outcome.column("id"), json!(["A-1", "A-3", "A-4"]), "{cut}");
        assert_eq!(outcome.problem_lines(), [2], "{cut}");
    }
}

#[test]
fn an_assets_address_may_have_its_prefix_length() {
    let rows = "hostname,ip,criticality\ngw,10.0.0.1/24 2001:db8::1/64,high\n";
    assert_eq!(read(rows).clean().column("ips"), json!([["10.0.0.1", "2001:db8::1"]]));
}
