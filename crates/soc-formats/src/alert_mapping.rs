//! A format's table, for a store that queries documents where they are.

use serde::Serialize;
use soc_core::port::Problem;
use soc_core::record::{Alert, Collection, Common, Hit, Record, Severity, Status};

use crate::container::json::{Fault, flatten};
use crate::container::{MAX_RECORD, TOO_LARGE};
use crate::document::{Document, Name};
use crate::kind::Kind;
use crate::mapping::{Embedded, Mapping, PLACEHOLDERS, alert, build};
use crate::{Condition, EntityPath, Field, FieldPath, ReadOptions, Rule};

/// How the documents of one format become alerts, or events. It is the table that the file reader
/// uses.
#[derive(Clone, Debug)]
pub struct AlertMapping {
    options: ReadOptions,
    mapping: Mapping,
    times: Vec<FieldPath>,
}

impl ReadOptions {
    /// The mapping that the settings name for alerts, by `format` or by `kind` and `fields`.
    pub fn alert_mapping(&self) -> Option<AlertMapping> {
        self.mapping_of(Collection::Alerts)
    }

    /// The same for alerts or events.
    pub fn mapping_of(&self, records: Collection) -> Option<AlertMapping> {
        let mut chosen = self.mappings.all.iter().filter(|_| self.mappings.chosen);
        let mapping = chosen.find(|it| it.format.kind.record_kind() == records.into())?;
        Some(AlertMapping::new(self, mapping.clone()))
    }
}

impl AlertMapping {
    fn new(options: &ReadOptions, mapping: Mapping) -> Self {
        Self { options: options.clone(), times: mapping.time_paths(), mapping }
    }

    /// The format's name, which is `custom` for a `fields` mapping.
    pub fn format(&self) -> &'static str {
        &self.mapping.format.name
    }

    /// The alert that the document gives as a line of a file; none if it fails
    /// [`conditions`](Self::conditions). A `RawValue` keeps numbers as written; a `Value` may not.
    ///
    /// # Errors
    /// If it is no JSON object, or is past the limits of a record.
    pub fn map(&self, document: &(impl Serialize + ?Sized)) -> Result<Option<Alert>, Problem> {
        Ok(match self.read(document)? {
            Some(Hit::Alert(alert)) => Some(*alert),
            Some(Hit::Event(_)) | None => None,
        })
    }

    /// The same for a mapping of alerts or of events.
    ///
    /// # Errors
    /// Also if it is an event without a time.
    pub fn read(&self, document: &(impl Serialize + ?Sized)) -> Result<Option<Hit>, Problem> {
        let problem = |message: &str| Problem::new(None, message);
        let json = serde_json::to_vec(document).ok().filter(|json| json.starts_with(b"{"));
        let json = json.ok_or_else(|| problem("the document is not a JSON object"))?;
        if json.len() > MAX_RECORD {
            return Err(problem(TOO_LARGE));
        }
        let mut document = Document::default();
        flatten(&json, "", &mut document).map_err(Fault::message).map_err(problem)?;
        self.mapping.unpack(&mut document);
        let view = self.options.view(&self.mapping, &document, None);
        let records = build(&view, &self.options.defaults).map_err(|message| problem(&message))?;
        Ok(records.into_records().find_map(|record| match record {
            Record::Alert(alert) => Some(alert.into()),
            Record::Event(event) => Some(event.into()),
            _ => None,
        }))
    }

    /// The alert of a document that has only these values, whatever the
    /// [`conditions`](Self::conditions) say.
    pub fn alert_of<'p>(&self, values: impl IntoIterator<Item = (&'p str, String)>) -> Alert {
        alert(&self.options.view(&self.mapping, &self.document_of(values), None))
    }

    fn document_of<'p>(&self, values: impl IntoIterator<Item = (&'p str, String)>) -> Document {
        let mut document = Document::default();
        for (path, value) in values {
            document.push(path, &value);
        }
        self.mapping.unpack(&mut document);
        document
    }

    /// The form in which paths are compared: `Src IP`, `srcIp` and `src_ip` are one.
    pub fn normal_path(path: &str) -> String {
        Name::new(path).as_str().to_owned()
    }

    /// The words that stand for no value in a field that holds a name or a title, in any case.
    pub fn placeholders(field: Field) -> &'static [&'static str] {
        if matches!(field, Field::Title | Field::Description) { &["-"] } else { &PLACEHOLDERS }
    }

    /// What must hold for a document to be an alert, such as Suricata's `event_type`.
    pub fn conditions(&self) -> &[Condition] {
        &self.mapping.only
    }

    /// The paths that feed a field, best first. The first usable value is taken, and for
    /// [`Field::Iocs`], [`Field::Techniques`], the ends of a span and further names all of them. A
    /// path under one of [`all_unpacked_paths`](Self::all_unpacked_paths), or under `derived.`, is
    /// in no stored document.
    pub fn paths(&self, field: Field) -> &[FieldPath] {
        if field == Field::Time { &self.times } else { self.mapping.paths(field) }
    }

    /// Where an alert's own [`entities`](Alert::entities) may stand. Its others come from the
    /// common names, [`Field::Iocs`] and parts of its command lines.
    /// A rule for objects at any depth is given for each of the `known` paths that it fits.
    pub fn entity_paths<'k>(&self, known: impl Iterator<Item = &'k str>) -> Vec<EntityPath> {
        self.mapping.entity_paths(&Vec::from_iter(known.map(Name::new)))
    }

    /// The paths, in their [normal form](Self::normal_path), whose few values decide which
    /// [rules](Self::rules) apply to a document.
    pub fn sorting_paths(&self, name: Common) -> Vec<String> {
        self.mapping.sorting_paths(name)
    }

    /// Where a common name gets its values. The first rule whose conditions hold counts, and the
    /// last has none. If all of a document's values at the [sorting paths](Self::sorting_paths) are
    /// `known`, what they decide is left out. `source`, `decoded`, `severity` and `status` have no paths.
    pub fn rules(
        &self,
        name: Common,
        known: Option<&[(&str, String)]>,
    ) -> Vec<(Vec<Condition>, Rule<'_>)> {
        let document = known.map(|known| self.document_of(known.iter().cloned()));
        self.mapping.rules(name, document.as_ref())
    }

    /// The paths out of whose texts the reader may work out values for this one. JSON that stays
    /// under its own path counts only `with_json`.
    pub fn made_from(&self, path: &str, with_json: bool) -> Vec<String> {
        self.mapping.made_from(path, with_json)
    }

    /// The paths whose texts hold the words of each value that the reader works out for this one.
    /// None if that is not known.
    pub fn holders_of(&self, path: &str) -> Option<Vec<String>> {
        self.mapping.holders_of(path)
    }

    /// The values that are left out of an event's original record.
    pub fn unset(&self) -> &[String] {
        let format = self.mapping.format;
        if format.kind == Kind::Events { &format.unset } else { &[] }
    }

    /// The paths of all texts that are taken apart, those in inner records too, in their
    /// [normal form](Self::normal_path).
    pub fn all_unpacked_paths(&self) -> impl Iterator<Item = &str> {
        self.mapping.embedded.iter().map(|(name, ..)| name.as_str())
    }

    /// The paths of the format's own texts that are taken apart into further values.
    pub fn unpacked_paths(&self) -> impl Iterator<Item = &'static str> + use<> {
        self.mapping.format.unpack.iter().map(Embedded::path)
    }

    /// The severity that a raw value stands for. If none, the next path decides, and at last it
    /// is `UNKNOWN`.
    pub fn severity(&self, raw: &str) -> Option<Severity> {
        self.mapping.severity(raw.trim())
    }

    /// In ascending order, the lowest number of each band of severity.
    pub fn severity_bands(&self) -> &'static [(f64, Severity)] {
        &self.mapping.format.severity.bands
    }

    /// The words for severities. Letter case and punctuation do not count.
    pub fn severity_words(&self) -> impl Iterator<Item = (&'static str, Severity)> + use<> {
        self.mapping.format.severity.words()
    }

    /// The same mapping, but with the scale of severity that applies at `path`. An alert's severity
    /// is the worse of the first that its own paths give and the first that its
    /// [inner](FieldPath::is_inner) ones give.
    pub fn scale_at(&self, path: &FieldPath) -> Self {
        Self::new(&self.options, Mapping::new(self.mapping.format_of(path)))
    }

    /// The status that a raw value stands for. If none, the next path decides, and at last it is
    /// `open`.
    pub fn status(&self, raw: &str) -> Option<Status> {
        self.mapping.status(raw)
    }

    /// The words and codes for statuses. Letter case and punctuation do not count.
    pub fn status_words(&self) -> impl Iterator<Item = (&'static str, Status)> + use<> {
        self.mapping.status_words()
    }
}
