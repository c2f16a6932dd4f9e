//! The names of a record's fields: in a format's file, and in a source's `fields`.

use crate::kind::Kind::{self, Alerts, Assets, Events, Incidents, Intel};
use crate::mapping::Field::{self, *};

/// Each field's key in a format's file, and the kinds of record that have it.
const FIELDS: &[(&str, Field, &[Kind])] = &[
    ("id", Id, &[Alerts, Incidents]),
    ("guid", Guid, &[Alerts, Incidents]),
    ("time", Time, &[Alerts, Incidents, Intel, Events]),
    ("first_seen", FirstSeen, &[Alerts, Events]),
    ("last_seen", LastSeen, &[Alerts, Intel, Events]),
    ("updated", Updated, &[Alerts, Incidents]),
    ("zone", Zone, &[Alerts, Incidents, Intel, Events]),
    ("title", Title, &[Alerts, Incidents]),
    ("action", Title, &[Events]),
    ("description", Description, &[Alerts, Incidents]),
    ("severity", Severity, &[Alerts, Incidents, Assets]),
    ("status", Status, &[Alerts, Incidents]),
    ("closed", Closed, &[Alerts, Incidents]),
    ("host", Host, &[Alerts, Incidents, Assets, Events]),
    ("other_hosts", OtherHosts, &[Alerts, Events]),
    ("user", User, &[Alerts, Incidents, Events]),
    ("other_users", OtherUsers, &[Alerts, Events]),
    ("process", Process, &[Alerts, Events]),
    ("src_ip", SrcIp, &[Alerts, Events]),
    ("dest_ip", DestIp, &[Alerts, Events]),
    ("iocs", Iocs, &[Alerts, Incidents]),
    ("techniques", Techniques, &[Alerts, Incidents]),
    ("tactics", Tactics, &[Alerts, Incidents]),
    ("incident", Incident, &[Alerts]),
    ("dumps", Dumps, &[Alerts, Events]),
    ("transport", Transport, &[Alerts, Incidents, Events]),
    ("event_code", EventCode, &[Alerts, Events]),
    ("event_class", EventClass, &[Alerts, Events]),
    ("outcome", Outcome, &[Alerts, Events]),
    ("command_line", CommandLine, &[Alerts, Events]),
    ("pid", Pid, &[Alerts, Events]),
    ("process_guid", ProcessGuid, &[Alerts, Events]),
    ("parent_process", ParentProcess, &[Alerts, Events]),
    ("parent_command_line", ParentCommandLine, &[Alerts, Events]),
    ("parent_pid", ParentPid, &[Alerts, Events]),
    ("parent_guid", ParentGuid, &[Alerts, Events]),
    ("process_started", ProcessStarted, &[Alerts, Events]),
    ("parent_started", ParentStarted, &[Alerts, Events]),
    ("grandparent_process", GrandparentProcess, &[Alerts, Events]),
    ("grandparent_pid", GrandparentPid, &[Alerts, Events]),
    ("grandparent_started", GrandparentStarted, &[Alerts, Events]),
    ("sequence", Sequence, &[Alerts, Events]),
    ("src_port", SrcPort, &[Alerts, Events]),
    ("dest_port", DestPort, &[Alerts, Events]),
    ("protocol", Protocol, &[Alerts, Events]),
    ("bytes", Bytes, &[Alerts, Events]),
    ("domain", Domain, &[Alerts, Events]),
    ("url", Url, &[Alerts, Events]),
    ("file", File, &[Alerts, Events]),
    ("hash", Hash, &[Alerts, Events]),
    ("host_alias", HostAlias, &[Alerts, Events, Assets]),
    ("user_alias", UserAlias, &[Alerts, Events]),
    ("mail_address", MailAddress, &[Alerts, Events]),
    ("cloud_resource", CloudResource, &[Alerts, Events]),
    ("other_id", OtherId, &[Alerts, Events]),
    ("owner", Owner, &[Incidents, Assets]),
    ("related_alerts", RelatedAlerts, &[Incidents]),
    ("closing_reason", ClosingReason, &[Incidents]),
    ("closing_comment", ClosingComment, &[Incidents]),
    ("comments", Comments, &[Incidents]),
    ("comment_author", CommentAuthor, &[Incidents]),
    ("comment_count", CommentCount, &[Incidents]),
    ("comment_time", CommentTime, &[Incidents]),
    ("ips", Ips, &[Assets]),
    ("value", Value, &[Intel]),
    ("type", Type, &[Intel]),
    ("classification", Classification, &[Intel, Incidents]),
    ("category", Category, &[Intel]),
    ("malware", Malware, &[Intel]),
    ("confidence", Confidence, &[Intel]),
    ("valid_from", ValidFrom, &[Intel]),
    ("valid_until", ValidUntil, &[Intel]),
    ("revoked", Revoked, &[Intel]),
    ("references", References, &[Intel]),
];

pub(super) fn field_named(key: &str) -> Option<Field> {
    FIELDS.iter().find(|(own, ..)| *own == key).map(|(_, field, _)| *field)
}

pub(super) fn fields_of(kind: Kind) -> impl Iterator<Item = (&'static str, Field)> {
    let own = FIELDS.iter().filter(move |(.., kinds)| kinds.contains(&kind));
    own.map(|(key, field, _)| (*key, *field))
}

/// The keys that a source's `fields` takes: the columns of the native format, and a few more.
pub(crate) fn keys(kind: Kind) -> impl Iterator<Item = (&'static str, Field)> {
    let native = super::built_in().iter().filter(|format| format.name == super::NATIVE);
    let columns = native.filter(move |format| format.kind == kind).flat_map(|format| {
        format.fields.iter().filter_map(|(field, paths)| Some((paths.first()?.as_str(), *field)))
    });
    let more: &[_] = match kind {
        Alerts => &[
            ("updated", Updated),
            ("timezone", Zone),
            ("host_alias", HostAlias),
            ("user_alias", UserAlias),
            ("mail_address", MailAddress),
            ("cloud_resource", CloudResource),
            ("other_id", OtherId),
        ],
        Incidents => &[("host", Host), ("user", User), ("closed", Closed)],
        Events => &[("timestamp", Time), ("timezone", Zone)],
        Intel | Assets => &[],
    };
    let is_common = move |(_, field): &(_, Field)| {
        kind == Events
            && !matches!(field, Time | Zone | OtherHosts | OtherUsers | Dumps | Transport)
    };
    columns.chain(more.iter().copied()).chain(fields_of(kind).filter(is_common))
}
