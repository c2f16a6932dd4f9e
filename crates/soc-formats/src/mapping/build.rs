//! Fills a record of each kind from a view.

use std::sync::LazyLock;

use soc_core::record::{
    Alert, Asset, Fields, Identity, Incident, Indicator, Key, Record, RecordKind, Tactic, Time,
};
use soc_core::text::Untrusted;

use super::comments::comments;
use super::entity::entities;
use super::event::{common_of_alert, event};
use super::intel::{Defaults, intel};
use super::view::{is_meaningful, without_repeats};
use super::{Field, View};
use crate::document::{Item, Name, Shape};
use crate::formats::{CUSTOM, NATIVE};
use crate::kind::Kind;

const ID_SEPARATORS: &[&str] = &[",", ";", "|", "\n", " "];
/// The first release's vendor formats have an `order` below this.
const FIRST_RELEASE_ORDERS: u8 = 38;

/// The records of one entry: one, or for intel any number.
pub(crate) struct Records {
    pub(super) first: Option<Record>,
    /// Further indicators, which share the other fields of the first.
    pub(super) more: Vec<Indicator>,
}

impl Records {
    pub(crate) fn is_empty(&self) -> bool {
        self.first.is_none()
    }

    pub(crate) fn into_records(self) -> impl Iterator<Item = Record> {
        let template = match &self.first {
            Some(Record::Intel(intel)) if !self.more.is_empty() => Some(intel.clone()),
            _ => None,
        };
        let more = self.more.into_iter().filter_map(move |indicator| {
            let mut intel = template.clone()?;
            intel.indicator = indicator;
            Some(intel.into())
        });
        self.first.into_iter().chain(more)
    }
}

/// The records of an entry, none if it is by design none, or why it cannot be read.
pub(crate) fn build(view: &View<'_>, defaults: &Defaults) -> Result<Records, String> {
    let first = match view.mapping.format.kind {
        _ if !view.mapping.is_record(view.document) => None,
        Kind::Alerts => Some(alert(view).into()),
        Kind::Incidents => Some(incident(view).into()),
        Kind::Intel => return intel(view, defaults),
        Kind::Assets => Some(asset(view)?.into()),
        Kind::Events => Some(event(view)?.into()),
    };
    Ok(Records { first, more: Vec::new() })
}

fn own_id<'v>(view: &View<'v>, field: Field) -> Option<&'v str> {
    // A table with a gap in a column of numbers comes out of pandas with `7.0` for 7.
    let whole = |id: &'v str| id.strip_suffix(".0").filter(|whole| whole.parse::<u64>().is_ok());
    view.values(field).next().map(|id| whole(id).unwrap_or(id))
}

/// Whether the user, rather than a vendor, chose what the fields hold.
pub(super) fn is_users_own(view: &View<'_>) -> bool {
    [NATIVE, CUSTOM].contains(&view.mapping.format.name.as_str())
}

/// The indexes of the items that an export or a shipper added.
fn added_in_transport(view: &View<'_>) -> Vec<usize> {
    let paths = view.paths(Field::Transport);
    paths.filter_map(|path| Some(path.items(view.document).next()?.index)).collect()
}

fn content_key(view: &View<'_>, format: &str) -> Key {
    view.document.content_key(format, &added_in_transport(view))
}

/// The time and the host count too, as they may stand in a header outside the entry's values.
pub(super) fn event_key(view: &View<'_>, time: Time) -> Key {
    let host = view.values(Field::Host).next().unwrap_or_default();
    // guard: event_key_has_header
    let context = [&time.as_micros().to_le_bytes(), host.as_bytes()];
    view.document.event_key(&view.mapping.format.name, context, &added_in_transport(view))
}

fn versioned_key(view: &View<'_>, format: &str, id: &str) -> Key {
    // Two systems that are each read by a mapping of the user's may well share numbers.
    let own_paths = view.mapping.own.iter().map(|path| path.name.as_str());
    let own_paths = own_paths.filter(|_| format == CUSTOM);
    Key::of([format, id].into_iter().chain(own_id(view, Field::Guid)).chain(own_paths))
}

/// Whether the first release, which lacked this format, read the entry as a native alert. The ids
/// that it gave out must still find their records.
fn was_native(view: &View<'_>) -> bool {
    static NAMES: LazyLock<[Name; 5]> =
        LazyLock::new(|| ["timestamp", "title", "severity", "id", "host"].map(Name::new));
    let format = view.mapping.format;
    if format.order < FIRST_RELEASE_ORDERS || is_users_own(view) || view.document.format.is_some() {
        return false;
    }
    let [time, title, severity, id, host] = NAMES.each_ref().map(|name| view.document.has(name));
    time && (title && (severity || id) || host && severity && id)
}

pub(crate) fn alert(view: &View<'_>) -> Alert {
    let (format, id) = (&view.mapping.format, own_id(view, Field::Id));
    let updated = id.and_then(|_| view.times(Field::Updated).max());
    let (prefix, key) = match id.filter(|_| updated.is_some()) {
        Some(id) => (format.name.as_str(), versioned_key(view, &format.name, id)),
        None if was_native(view) => (NATIVE, view.document.content_key(NATIVE, &[])),
        None => (format.name.as_str(), content_key(view, &format.name)),
    };
    let mut alert = Alert::with_identity(match format.name.as_str() {
        NATIVE => Identity::native(RecordKind::Alerts, id, key),
        _ => Identity::hashed(prefix, id, key),
    });
    let (first, last) = (view.times(Field::FirstSeen).min(), view.times(Field::LastSeen).max());
    alert.timestamp = view.time(Field::Time).or(first).or(last);
    alert.first_seen = first.filter(|_| first < alert.timestamp);
    alert.last_seen = last.filter(|_| last > alert.timestamp);
    alert.updated = updated;
    alert.severity = view.severity();
    alert.status = view.status();
    alert.title = view.text(Field::Title);
    alert.description = view.text(Field::Description);
    let (mut hosts, mut users) = (view.hosts(), view.users());
    (alert.host, alert.other_hosts) = (hosts.next(), hosts.collect());
    (alert.user, alert.other_users) = (users.next(), users.collect());
    alert.process = view.name(Field::Process);
    let (mut sources, mut destinations) =
        (view.addresses(Field::SrcIp), view.addresses(Field::DestIp));
    (alert.src_ip, alert.dest_ip) = (sources.next(), destinations.next());
    alert.other_ips = sources.chain(destinations).collect();
    alert.iocs = iocs(view);
    alert.techniques = view.techniques();
    alert.tactics = Tactic::stated(view.written(Field::Tactics), &alert.techniques);
    alert.incident = own_id(view, Field::Incident).map(|number| match &format.id_prefix {
        Some(prefix) => format!("{prefix}:{number}").into(),
        None => number.into(),
    });
    alert.fields = fields(view, &[]);
    alert.common = common_of_alert(view);
    alert.entities = entities(view);
    alert
}

fn iocs(view: &View<'_>) -> Vec<Untrusted> {
    if is_users_own(view) { texts(view.list(Field::Iocs, &[])) } else { view.indicators() }
}

fn texts(values: Vec<String>) -> Vec<Untrusted> {
    values.into_iter().map(Untrusted::from).collect()
}

/// The original record, without the values that are `unset`.
pub(super) fn fields(view: &View<'_>, unset: &[String]) -> Fields {
    let dumps = Vec::from_iter(view.paths(Field::Dumps));
    let is_dump = |item: &Item<'_>| {
        dumps.iter().any(|path| path.name.as_str() == item.normal)
            && item.value.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"+/=".contains(&byte))
    };
    // `C:\Users` must be found though the text that it was unpacked from has `C:\\Users`.
    let is_kept = |item: &Item<'_>| {
        !view.document.is_derived(item)
            || view.document.shown.contains(&item.index)
            || item.value.contains(['\\', '"'])
                && !(view.mapping.format.kind == Kind::Events && item.name.starts_with("derived."))
    };
    let mut fields = Fields::with_capacity(view.document.len(), view.document.written_bytes());
    for item in view.document.items().filter(|item| item.shape == Shape::Text).filter(is_kept) {
        let is_blank = item.value.is_empty() && view.mapping.format.kind == Kind::Events;
        if !is_blank && !unset.iter().any(|mark| mark == item.value) {
            fields.push(item.name, item.value, !is_dump(&item));
        }
    }
    fields
}

fn incident(view: &View<'_>) -> Incident {
    let (format, id) = (&view.mapping.format, own_id(view, Field::Id));
    let prefix = format.id_prefix.as_ref().unwrap_or(&format.name).as_str();
    let key = match id {
        Some(id) => versioned_key(view, prefix, id),
        None => content_key(view, prefix),
    };
    let mut incident = Incident::with_identity(match (prefix, id) {
        (NATIVE, _) => Identity::native(RecordKind::Incidents, id, key),
        (_, Some(number)) => Identity::numbered(prefix, number, key),
        (_, None) => Identity::hashed(prefix, None, key),
    });
    incident.other_id = own_id(view, Field::Guid).map(|guid| format!("{prefix}:{guid}").into());
    incident.created = view.time(Field::Time);
    incident.updated = view.times(Field::Updated).max();
    incident.severity = view.severity();
    incident.status = view.status();
    incident.title = view.text(Field::Title);
    incident.description = view.text(Field::Description);
    incident.assigned_to = view.name(Field::Owner);
    incident.related_alerts = texts(view.list(Field::RelatedAlerts, ID_SEPARATORS));
    incident.techniques = view.techniques();
    incident.tactics = Tactic::stated(view.written(Field::Tactics), &incident.techniques);
    incident.hosts = one_a_line(&view.list(Field::Host, &[",", ";"]));
    let own = format.split_cells_at.filter(|_| view.document.is_row).map(String::from);
    incident.users = one_a_line(&view.list(Field::User, &[";", own.as_deref().unwrap_or(";")]));
    incident.iocs = iocs(view);
    incident.classification = view.name(Field::Classification);
    incident.closing_reason = view.name(Field::ClosingReason);
    incident.closing_comment = view.name(Field::ClosingComment);
    incident.comments = comments(view);
    let counted = view.values(Field::CommentCount).find_map(|count| count.parse::<usize>().ok());
    incident.comments_not_loaded = counted.unwrap_or(0).saturating_sub(incident.comments.len());
    incident.fields = fields(view, &[]);
    incident
}

/// A ticket's field may put names on lines of their own, with or without a separator.
fn one_a_line(values: &[String]) -> Vec<Untrusted> {
    let lines = values.iter().flat_map(|value| value.lines()).map(str::trim);
    texts(without_repeats(lines.filter(is_meaningful).map(str::to_owned).collect::<Vec<_>>()))
}

fn asset(view: &View<'_>) -> Result<Asset, String> {
    let mut asset = Asset::default();
    asset.hostname = view.name(Field::Host);
    asset.aliases = view.list(Field::HostAlias, &[",", ";"]).into_iter().map(Into::into).collect();
    let own = asset.hostname.as_ref().map(Untrusted::folded);
    asset.aliases.retain(|alias| Some(alias.folded()) != own);
    asset.ips = view.interfaces().collect();
    asset.owner = view.name(Field::Owner);
    asset.criticality = view.severity();
    if asset.hostname.is_none() && asset.ips.is_empty() {
        return Err("the asset has neither a host name nor an address; give it one".into());
    }
    Ok(asset)
}
