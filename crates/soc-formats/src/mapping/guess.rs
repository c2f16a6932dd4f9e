//! Reads an entry of no known format by its names, where they leave no doubt.
//!
//! The names are in `formats/guessed-*.toml`. There, `recognise` lists those that say outright what
//! kind of record it is, and `only` rules out what merely looks like one.

use std::collections::BTreeMap;

use soc_core::record::without_positions;

use super::{Field, Mapping, Mappings, Recognised};
use crate::document::{Document, Name, Shape};
use crate::formats::{CUSTOM, GUESSED, keys};
use crate::kind::Kind;

/// The fields that a native alert may have under another name. None of them bears on its id.
const COMPLETED: [Field; 7] = [
    Field::Time,
    Field::Title,
    Field::Severity,
    Field::Host,
    Field::User,
    Field::SrcIp,
    Field::DestIp,
];

/// Why the names are not enough.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Doubt {
    /// Hardly any of them is known.
    Names,
    Kind,
    Time,
    Polarity,
    Indicator,
}

impl Doubt {
    pub(crate) fn cause(self) -> &'static str {
        match self {
            Self::Names => "the format is not recognised",
            Self::Kind => {
                "the format is not recognised, and its column or field names do not show whether \
                 it holds alerts, incidents, intel or assets"
            }
            Self::Time => {
                "the format is not recognised, and no column or field is named like a time"
            }
            Self::Polarity => {
                "the format is not recognised, and nothing says whether its indicators are good \
                 or bad, as `classification` would"
            }
            Self::Indicator => {
                "the format is not recognised, and several of its columns may hold the indicator"
            }
        }
    }
}

impl Mappings {
    pub(crate) fn guessers(&self) -> impl Iterator<Item = Recognised<'_>> {
        self.all.iter().enumerate().skip(self.first_guesser)
    }

    pub(crate) fn guess(&self, document: &Document) -> Result<Recognised<'_>, Doubt> {
        let of_kind = |kind| self.guessers().find(|(_, mapping)| mapping.format.kind == kind);
        if let Some(events) = of_kind(Kind::Events) {
            return Ok(events);
        }
        let has = |kind, fields: &[Field]| {
            of_kind(kind).is_some_and(|(_, it)| fields.iter().any(|field| it.has(*field, document)))
        };
        let is_stated = |kind| {
            of_kind(kind)
                .is_some_and(|(_, it)| self.guessers().count() == 1 || it.is_named_by(document))
        };
        let dated = |kind| if has(kind, &[Field::Time]) { Ok(kind) } else { Err(Doubt::Time) };
        let has_subject = has(Kind::Alerts, &[Field::Host, Field::User, Field::SrcIp]);
        let (has_title, has_severity) =
            (has(Kind::Alerts, &[Field::Title]), has(Kind::Alerts, &[Field::Severity]));
        let kind = if has_title && is_stated(Kind::Alerts) && (has_subject || has_severity) {
            // A case names its alert, and an alert its case.
            if is_stated(Kind::Incidents) && has(Kind::Incidents, &[Field::Owner]) {
                return Err(Doubt::Kind);
            }
            dated(Kind::Alerts)?
        } else if is_stated(Kind::Incidents) && has(Kind::Incidents, &[Field::Title]) {
            dated(Kind::Incidents)?
        } else if has_title && has_severity && has_subject {
            // A ticket has all that too.
            if has(Kind::Incidents, &[Field::Owner]) {
                return Err(Doubt::Kind);
            }
            dated(Kind::Alerts)?
        } else if has(Kind::Assets, &[Field::Host, Field::Ips])
            && is_stated(Kind::Assets)
            && (!has(Kind::Alerts, &[Field::Time])
                || !has_title && has(Kind::Assets, &[Field::Ips]))
            && !has(Kind::Intel, &[Field::Malware])
            && !has_severity
        {
            Kind::Assets
        } else if let Some((_, intel)) = of_kind(Kind::Intel)
            && intel.has(Field::Value, document)
            && (intel.share_of(document) >= 0.5 || self.has_verdict)
            && !has_subject
        {
            intel.check_list(document, self.has_verdict)?;
            Kind::Intel
        } else {
            let is_familiar = self.guessers().any(|(_, it)| it.fields_in(document) >= 3);
            return Err(if is_familiar { Doubt::Kind } else { Doubt::Names });
        };
        of_kind(kind).filter(|(_, mapping)| mapping.is_record(document)).ok_or(Doubt::Kind)
    }
}

impl Mapping {
    pub(crate) fn is_guessed(&self) -> bool {
        self.format.name == GUESSED
    }

    /// The native mapping, which turns to the guesser's names for what a file names otherwise.
    pub(super) fn completed_by(&self, guesser: &Self) -> Self {
        let mut completed = self.clone();
        for field in COMPLETED {
            let Some(own) = self.paths(field).first() else { continue };
            let more = guesser.paths(field).iter().filter(|path| path.name != own.name);
            completed.fields.entry(field).or_default().extend(more.map(|path| path.unless(own)));
        }
        completed.is_completed = true;
        completed.derived.clone_from(&guesser.derived);
        completed
    }

    /// What a report says was guessed: all names, or those that complete a native record.
    pub(crate) fn guessed_names(&self, document: &Document) -> BTreeMap<String, String> {
        if !self.is_guessed() && !self.is_completed {
            return BTreeMap::new();
        }
        let mut names = self.names_in(document);
        names.extend(self.other_time_name(document).map(|name| ("timestamp".into(), name.into())));
        names.retain(|key, name| {
            let is_users = self.format.name == CUSTOM && key != "timestamp";
            self.is_guessed() || !is_users && Name::new(key) != Name::new(name)
        });
        names
    }

    fn check_list(&self, document: &Document, has_verdict: bool) -> Result<(), Doubt> {
        // The address beside a URL may only be where it was hosted. A file's hashes agree.
        let is_hash = |name: &str| ["md5", "sha", "hash"].iter().any(|word| name.contains(word));
        let paths = self.paths(Field::Value).iter().filter(|path| document.has(&path.name));
        let (hashes, others): (Vec<_>, Vec<_>) = paths.partition(|it| is_hash(it.name.as_str()));
        if others.len() + hashes.len().min(1) > 1 {
            Err(Doubt::Indicator)
        // guard: guess_no_polarity
        } else if !has_verdict && !self.has(Field::Classification, document) {
            Err(Doubt::Polarity)
        } else {
            Ok(())
        }
    }

    /// For each key of a source's `fields`, the name in the document that this mapping reads.
    pub(crate) fn names_in(&self, document: &Document) -> BTreeMap<String, String> {
        let name = |(key, field): (&str, Field)| {
            let name = self.paths(field).iter().find_map(|path| {
                let item = path.items(document).find(|item| item.shape != Shape::Object);
                let own = item.filter(|item| !item.name.starts_with("derived."));
                let derived = self.derived.iter().filter(|(name, _)| name == path.path());
                let mut templates = derived.flat_map(|(_, templates)| templates);
                own.map(|item| without_positions(item.name).into_owned())
                    .or_else(|| templates.find_map(|template| template.as_written(document)))
            });
            Some((key.to_owned(), name?))
        };
        keys(self.format.kind).filter_map(name).collect()
    }
}
