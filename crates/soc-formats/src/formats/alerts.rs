//! Alerts from sensors and SIEMs.

use soc_core::record::Severity::{Critical, High, Info, Low, Medium, Unknown};

use crate::kind::Kind::Alerts;
use crate::mapping::Field::*;
use crate::mapping::{Embedded, Format, Joined, Scale};

pub(super) const SURICATA: Format = Format {
    // What is recognised here and is no alert gets ignored, so `event_type` alone is too little.
    recognised_by: &[
        "alert.signature",
        "event_type & flow_id & !title",
        "event_type=alert & alert.*",
        "event_type=stats,engine,anomaly,arp,flow,netflow,dns,http,tls,fileinfo & timestamp & !_time & !title",
    ],
    only: "event_type?=alert",
    embedded: &[("http.url", Embedded::UrlPath { host: "http.hostname" })],
    fields: &[
        (Time, &["timestamp"]),
        (Title, &["alert.signature"]),
        (Description, &["alert.category"]),
        (Severity, &["alert.severity"]),
        (SrcIp, &["src_ip"]),
        (DestIp, &["dest_ip"]),
        (
            Iocs,
            &[
                "http.hostname",
                "derived.url",
                "tls.sni",
                "dns.rrname",
                "dns.query.rrname",
                "dns.queries.rrname",
                "fileinfo.sha256",
                "fileinfo.md5",
                "files.sha256",
                "files.md5",
            ],
        ),
        (Techniques, &["alert.metadata.mitre_technique_id"]),
        (Dumps, &["payload", "packet", "http.http_request_body", "http.http_response_body"]),
    ],
    severity: Scale::bands(&[(1.0, High), (2.0, Medium), (3.0, Low), (4.0, Info)]),
    ..Format::new("suricata", "Suricata EVE", Alerts)
};

pub(super) const WAZUH: Format = Format {
    recognised_by: &["rule.level & rule.id", "rule.level & agent.name", "manager.name & full_log"],
    // The archives hold every event, with a rule only where one fired.
    only: "rule.*",
    embedded: &[("data.win.eventdata.hashes", Embedded::Pairs { separators: &[","], assign: "=" })],
    fields: &[
        (Id, &["id"]),
        (Time, &["timestamp", "@timestamp"]),
        (Title, &["rule.description"]),
        (Description, &["full_log", "data.win.system.message"]),
        (Severity, &["rule.level"]),
        // Agent 000 is the manager, which hears of other machines by syslog. An agent that
        // passes on the findings of Suricata, a firewall or a cloud service is their sensor.
        (
            Host,
            &[
                "predecoder.hostname if agent.id=000",
                "agent.name if !data.alert.signature & !data.devname & !data.aws.source & \
                 !data.azure_tag & data.integration!=office365,ms-graph,github,gcp",
            ],
        ),
        (
            User,
            &[
                "data.srcuser",
                "data.dstuser",
                "data.win.eventdata.targetUserName",
                "data.win.eventdata.user",
                "data.win.eventdata.subjectUserName",
            ],
        ),
        (
            Process,
            &[
                "data.win.eventdata.commandLine",
                "data.win.eventdata.image",
                "data.command",
                "data.audit.exe",
            ],
        ),
        (
            SrcIp,
            &[
                "data.srcip",
                "data.src_ip",
                "data.win.eventdata.ipAddress",
                "data.win.eventdata.sourceIp",
                "data.aws.sourceIPAddress",
            ],
        ),
        (DestIp, &["data.dstip", "data.dest_ip", "data.win.eventdata.destinationIp"]),
        (
            Iocs,
            &[
                "data.url",
                "data.http.hostname",
                "data.tls.sni",
                "data.win.eventdata.queryName",
                "syscheck.sha256_after",
                "syscheck.sha1_after",
                "syscheck.md5_after",
                "data.virustotal.source.sha1",
                "data.win.eventdata.hashes.sha256",
                "data.win.eventdata.hashes.sha1",
                "data.win.eventdata.hashes.md5",
            ],
        ),
        (Techniques, &["rule.mitre.id"]),
        (
            Dumps,
            &[
                "data.payload",
                "data.packet",
                "data.http.http_request_body",
                "data.http.http_response_body",
            ],
        ),
        (
            Transport,
            &[
                "@timestamp if timestamp",
                "input.type",
                "GeoLocation.country_name",
                "GeoLocation.region_name",
                "GeoLocation.city_name",
                "GeoLocation.location.lat",
                "GeoLocation.location.lon",
            ],
        ),
    ],
    severity: Scale::bands(&[
        (0.0, Info),
        (4.0, Low),
        (7.0, Medium),
        (12.0, High),
        (15.0, Critical),
    ]),
    ..Format::new("wazuh", "Wazuh", Alerts)
};

pub(super) const ELASTIC: Format = Format {
    recognised_by: &[
        "kibana.alert.uuid",
        "kibana.alert.rule.name",
        "signal.rule.name",
        "event.kind & event.kind!=enrichment & @timestamp",
        "event.kind=signal,alert",
    ],
    only: "event.kind?=signal,alert",
    fields: &[
        (Id, &["kibana.alert.uuid"]),
        (Time, &["@timestamp", "kibana.alert.original_time"]),
        (
            Updated,
            &["kibana.alert.updated_at", "kibana.alert.workflow_status_updated_at", "@timestamp"],
        ),
        (Title, &["kibana.alert.rule.name", "signal.rule.name", "rule.name", "message"]),
        (Description, &["kibana.alert.reason", "signal.reason", "rule.description", "message"]),
        (
            Severity,
            &[
                "kibana.alert.severity",
                "signal.rule.severity",
                "kibana.alert.risk_score",
                "event.risk_score",
                "event.severity",
            ],
        ),
        (Status, &["kibana.alert.workflow_status", "signal.status"]),
        // A network sensor's shipper names the machine that it runs on.
        (
            Host,
            &[
                "host.name if event.module!=suricata,zeek,snort",
                "host.hostname if event.module!=suricata,zeek,snort",
            ],
        ),
        (User, &["user.name"]),
        (Process, &["process.command_line", "process.executable", "process.name"]),
        (SrcIp, &["source.ip"]),
        (DestIp, &["destination.ip"]),
        (
            Iocs,
            &[
                "url.full",
                "url.domain",
                "dns.question.name",
                "destination.domain",
                "file.hash.sha256",
                "file.hash.sha1",
                "file.hash.md5",
                "process.hash.sha256",
                "process.hash.sha1",
                "process.hash.md5",
            ],
        ),
        (
            Techniques,
            &[
                "kibana.alert.rule.threat.technique.id",
                "kibana.alert.rule.threat.technique.subtechnique.id",
                "signal.rule.threat.technique.id",
                "threat.technique.id",
                "threat.technique.subtechnique.id",
            ],
        ),
        (Dumps, &["suricata.eve.payload", "suricata.eve.packet"]),
    ],
    // Kibana's CSV export writes an array as `a, b`.
    joined: Some(Joined::InCells(',')),
    // A small `event.severity` is on its vendor's scale, where 1 may be the worst.
    severity: Scale::bands(&[
        (0.0, Unknown),
        (21.0, Low),
        (22.0, Medium),
        (48.0, High),
        (74.0, Critical),
    ]),
    ..Format::new("elastic", "Elastic Security and ECS", Alerts)
};

pub(super) const SPLUNK: Format = Format {
    recognised_by: &[
        "search_name & _time",
        "rule_name & _time",
        "rule_title & _time",
        "index=notable",
        "sourcetype=stash",
        "_raw & _time & urgency",
        "_raw~search_name",
    ],
    embedded: &[("_raw", Embedded::SplunkPairs)],
    fields: &[
        (Id, &["event_id"]),
        (Time, &["_time"]),
        (Title, &["rule_title", "rule_name", "search_name", "source"]),
        (Description, &["rule_description", "description"]),
        (Severity, &["urgency", "severity"]),
        (Status, &["status_label", "status"]),
        // `host` is the Splunk server.
        (Host, &["dest", "dvc", "orig_host"]),
        (User, &["user", "src_user"]),
        (Process, &["process", "process_name"]),
        (SrcIp, &["src_ip", "src"]),
        (DestIp, &["dest_ip", "dest"]),
        (Iocs, &["url", "file_hash"]),
        (Techniques, &["annotations.mitre_attack.mitre_technique_id", "annotations.mitre_attack"]),
        (Transport, &["_serial", "splunk_server"]),
    ],
    status: {
        use soc_core::record::Status::{Closed, InProgress};
        &[("2", InProgress), ("3", InProgress), ("4", Closed), ("5", Closed)]
    },
    ..Format::new("splunk", "Splunk notables", Alerts)
};

pub(super) const ZEEK: Format = Format {
    recognised_by: &["ts & note & msg", "ts & note & actions"],
    fields: &[
        (Time, &["ts"]),
        (Title, &["note"]),
        (Description, &["msg", "sub"]),
        (SrcIp, &["src", "id.orig_h"]),
        (DestIp, &["dst", "id.resp_h"]),
        (Iocs, &["file_desc", "sub"]),
    ],
    ..Format::new("zeek", "Zeek notices", Alerts)
};

pub(super) const CEF: Format = Format {
    fields: &[
        (Id, &["externalId"]),
        (Time, &["rt", "start", "end", "syslog.time"]),
        (Title, &["name", "deviceEventClassId"]),
        (Description, &["msg"]),
        (Severity, &["severity"]),
        // `dvchost` is the reporter.
        (Host, &["dhost", "shost"]),
        (User, &["suser", "duser"]),
        (Process, &["dproc", "sproc"]),
        (SrcIp, &["src", "c6a2"]),
        (DestIp, &["dst", "c6a3"]),
        (Iocs, &["request", "fileHash"]),
    ],
    severity: Scale::bands(&[(0.0, Low), (4.0, Medium), (7.0, High), (9.0, Critical)]),
    ..Format::new("cef", "CEF", Alerts)
};

pub(super) const HAYABUSA: Format = Format {
    recognised_by: &[
        "RuleTitle & Timestamp",
        "RuleTitle & Level",
        "Level & RulePath",
        "Level & RuleFile",
    ],
    embedded: &[("Details", Embedded::Pairs { separators: &[" ¦ ", "  :  "], assign: ": " })],
    fields: &[
        (Time, &["Timestamp"]),
        (Title, &["RuleTitle"]),
        (Description, &["Details"]),
        (Severity, &["Level"]),
        (Host, &["Computer"]),
        (User, &["Details.TgtUser", "Details.Target User", "Details.User", "Details.SrcUser"]),
        (Process, &["Details.Cmdline", "Details.Command", "Details.Proc", "Details.Process"]),
        (SrcIp, &["Details.SrcIP", "Details.IP Address"]),
        (DestIp, &["Details.TgtIP"]),
        (Techniques, &["MitreTags"]),
    ],
    // A correlation rule's alert names each computer that it counted.
    joined: Some(Joined::Anywhere('¦')),
    ..Format::new("hayabusa", "Hayabusa", Alerts)
};
