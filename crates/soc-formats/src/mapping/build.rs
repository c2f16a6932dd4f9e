//! Fills a record of each kind from a view.

use std::sync::LazyLock;

use soc_core::record::{
    Alert, Asset, Classification, Fields, Identity, Incident, Indicator, IndicatorKind, Intel, Key,
    Record, RecordKind,
};
use soc_core::text::Untrusted;

use super::view::{is_meaningful, without_repeats};
use super::{Field, View, excerpt, scale};
use crate::document::{Item, Name, Shape};
use crate::formats::{CUSTOM, Extractor, NATIVE, misp, stix};
use crate::kind::Kind;

const ID_SEPARATORS: &[&str] = &[",", ";", "|", "\n", " "];
/// A URL may hold any of these characters, but no space.
const URL_SEPARATORS: &[&str] = &["\n", "; ", ", ", " | "];
/// Each indicator gets a copy of its entry's other fields, so both must be bounded.
const MAX_LABEL_CHARS: usize = 2000;
const MAX_REFERENCES: usize = 20;
/// The first release's vendor formats have an `order` below this.
const FIRST_RELEASE_ORDERS: u8 = 38;

/// What the source's settings say of intel entries that do not say it themselves.
#[derive(Clone, Debug, Default)]
pub(crate) struct Defaults {
    pub(crate) classification: Option<Classification>,
    pub(crate) category: Option<Untrusted>,
}

/// The records of one entry: one, or for intel any number.
pub(crate) struct Records {
    first: Option<Record>,
    /// Further indicators, which share the other fields of the first.
    more: Vec<Indicator>,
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
    };
    Ok(Records { first, more: Vec::new() })
}

fn own_id<'v>(view: &View<'v>, field: Field) -> Option<&'v str> {
    // A table with a gap in a column of numbers comes out of pandas with `7.0` for 7.
    let whole = |id: &'v str| id.strip_suffix(".0").filter(|whole| whole.parse::<u64>().is_ok());
    view.values(field).next().map(|id| whole(id).unwrap_or(id))
}

/// Whether the user, rather than a vendor, chose what the fields hold.
fn is_users_own(view: &View<'_>) -> bool {
    [NATIVE, CUSTOM].contains(&view.mapping.format.name.as_str())
}

fn content_key(view: &View<'_>, format: &str) -> Key {
    let paths = view.mapping.paths(Field::Transport).iter();
    let added: Vec<_> =
        paths.filter_map(|path| Some(path.items(view.document).next()?.index)).collect();
    view.document.content_key(format, &added)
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
    alert.incident = own_id(view, Field::Incident).map(|number| match &format.id_prefix {
        Some(prefix) => format!("{prefix}:{number}").into(),
        None => number.into(),
    });
    alert.fields = fields(view);
    alert
}

fn iocs(view: &View<'_>) -> Vec<Untrusted> {
    if is_users_own(view) { texts(view.list(Field::Iocs, &[])) } else { view.indicators() }
}

fn texts(values: Vec<String>) -> Vec<Untrusted> {
    values.into_iter().map(Untrusted::from).collect()
}

fn fields(view: &View<'_>) -> Fields {
    let dumps = view.mapping.paths(Field::Dumps);
    let is_dump = |item: &Item<'_>| {
        dumps.iter().any(|path| path.name.as_str() == item.normal)
            && item.value.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"+/=".contains(&byte))
    };
    // `C:\Users` must be found though the text that it was unpacked from has `C:\\Users`.
    let is_kept =
        |item: &Item<'_>| !view.document.is_derived(item) || item.value.contains(['\\', '"']);
    let mut fields = Fields::default();
    for item in view.document.items().filter(|item| item.shape == Shape::Text).filter(is_kept) {
        fields.push(item.name, item.value, !is_dump(&item));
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
    incident.created = view.time(Field::Time);
    incident.updated = view.times(Field::Updated).max();
    incident.severity = view.severity();
    incident.status = view.status();
    incident.title = view.text(Field::Title);
    incident.description = view.text(Field::Description);
    incident.assigned_to = view.name(Field::Owner);
    incident.related_alerts = texts(view.list(Field::RelatedAlerts, ID_SEPARATORS));
    incident.techniques = view.techniques();
    incident.hosts = one_a_line(&view.list(Field::Host, &[",", ";"]));
    let own = format.split_cells_at.filter(|_| view.document.is_row).map(String::from);
    incident.users = one_a_line(&view.list(Field::User, &[";", own.as_deref().unwrap_or(";")]));
    incident.iocs = iocs(view);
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
    asset.ips = view.interfaces().collect();
    asset.owner = view.name(Field::Owner);
    asset.criticality = view.severity();
    if asset.hostname.is_none() && asset.ips.is_empty() {
        return Err("the asset has neither a host name nor an address; give it one".into());
    }
    Ok(asset)
}

fn intel(view: &View<'_>, defaults: &Defaults) -> Result<Records, String> {
    let format = &view.mapping.format;
    let mut indicators = indicators(view)?.into_iter();
    let Some(first) = indicators.next() else {
        return Ok(Records { first: None, more: Vec::new() });
    };
    let label = |text: &str| text.chars().take(MAX_LABEL_CHARS).collect::<String>().into();
    let read = |raw| scale::word(format.classification.iter(), raw).or(scale::classification(raw));
    let stated = view.written(Field::Classification).filter_map(read).max();
    let verdict = match (stated, view.values(Field::Classification).next()) {
        (None, Some(word)) if is_users_own(view) || view.mapping.is_guessed() => {
            view.notes.borrow_mut().unreadable_verdict = Some(excerpt(word));
            Some(Classification::Unknown)
        }
        (None, None) if view.mapping.is_guessed() => {
            defaults.classification.or(Some(Classification::Unknown))
        }
        (Some(Classification::Unknown), _) if format.verdict.is_some() => {
            Some(Classification::Suspicious)
        }
        _ => stated.or(format.verdict).or(defaults.classification),
    };
    view.notes.borrow_mut().assumed_verdict = verdict.is_none();
    let mut intel = Intel::new(first, verdict.unwrap_or(Classification::Suspicious));
    let own_category =
        view.values(Field::Category).next().or(format.category.as_deref()).map(label);
    let set_category = defaults.category.clone().filter(|_| format.verdict.is_none());
    intel.category = match is_users_own(view) {
        true => own_category.or(set_category),
        false => set_category.or(own_category),
    };
    intel.malware = view.values(Field::Malware).next().map(label);
    intel.confidence = view.values(Field::Confidence).find_map(scale::confidence);
    intel.first_seen = view.time(Field::Time);
    intel.last_seen = view.time(Field::LastSeen);
    intel.valid_from = view.time(Field::ValidFrom);
    intel.valid_until = view.time(Field::ValidUntil);
    intel.revoked = view.values(Field::Revoked).any(is_yes);
    let separators = if view.document.is_row { URL_SEPARATORS } else { &[] };
    let references = view.list(Field::References, separators);
    intel.references = references.iter().take(MAX_REFERENCES).map(|text| label(text)).collect();
    Ok(Records { first: Some(intel.into()), more: indicators.collect() })
}

fn is_yes(word: &str) -> bool {
    ["true", "yes", "1"].iter().any(|yes| yes.eq_ignore_ascii_case(word))
}

fn indicators(view: &View<'_>) -> Result<Vec<Indicator>, String> {
    let values = match view.mapping.format.values {
        Some(Extractor::StixPattern) => stix::indicators(view)?,
        Some(Extractor::MispAttribute) => misp::indicators(view)?,
        None if view.values(Field::Value).next().is_none() => {
            return Err("the entry lists no indicator; give it a value".into());
        }
        None => view.values(Field::Value).map(str::to_owned).collect(),
    };
    // A mutex or a file name can be listed, but an address that is none is a mistake.
    let is_free_form = view.values(Field::Type).next().is_some_and(|said| {
        let said = said.to_ascii_lowercase();
        let known = ["ip", "cidr", "domain", "host", "url", "hash", "md5", "sha", "email"];
        !known.iter().any(|known| said.starts_with(known))
    });
    let parsed = values.iter().flat_map(|value| one_or_several(value));
    let known = parsed.filter(|parsed| is_free_form || parsed.kind() != IndicatorKind::Other);
    let indicators: Vec<Indicator> = known.collect();
    match values.first() {
        Some(value) if indicators.is_empty() => Err(format!(
            "{} is no address, network, domain, URL, mail address or hash; mend or remove it",
            excerpt(value)
        )),
        _ => Ok(indicators),
    }
}

/// People put two names, or all the hashes of a file, into one cell.
fn one_or_several(value: &str) -> Vec<Indicator> {
    let whole = Indicator::parse(value);
    let is_separator = |c: char| c.is_whitespace() || ",;|".contains(c);
    // A URL may hold any separator but a space.
    let parts = match whole.kind() {
        IndicatorKind::Other => value.split(is_separator).collect(),
        _ if value.contains(char::is_whitespace) => value.split_whitespace().collect(),
        _ => Vec::new(),
    };
    let parts = parts.into_iter().map(|part| part.trim_end_matches([',', ';']));
    let parts: Vec<_> = parts.filter(|part| !part.is_empty()).map(Indicator::parse).collect();
    let are_all = parts.len() > 1 && parts.iter().all(|part| part.kind() != IndicatorKind::Other);
    if are_all { parts } else { vec![whole] }
}
