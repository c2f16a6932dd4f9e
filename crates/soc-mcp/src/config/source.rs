//! A `[[source]]`.

use std::path::Path;

use serde::Deserialize;
use soc_poll::ServiceSource;
use soc_store::{ClusterSource, FileSource};
use toml::Spanned;
use toml::de::{DeValue, ValueDeserializer};

/// A source of any type.
pub(crate) enum Source {
    Files(Box<FileSource>),
    OpenSearch(Box<ClusterSource>),
    Service(Box<ServiceSource>),
}

/// Reads a source's table as one type.
type Parser = fn(ValueDeserializer<'_>) -> Result<Source, toml::de::Error>;

/// Each type of source, by its tag: the key that says where its records are. The first tag that a
/// table has decides, and that type's parser refuses the others as unknown keys.
const TYPES: [(&str, Parser); 4] = [
    ("service", service),
    ("opensearch", opensearch),
    ("elasticsearch", opensearch),
    ("path", files),
];

fn service(table: ValueDeserializer<'_>) -> Result<Source, toml::de::Error> {
    Deserialize::deserialize(table).map(Source::Service)
}

fn opensearch(table: ValueDeserializer<'_>) -> Result<Source, toml::de::Error> {
    Deserialize::deserialize(table).map(Source::OpenSearch)
}

fn files(table: ValueDeserializer<'_>) -> Result<Source, toml::de::Error> {
    Deserialize::deserialize(table).map(Source::Files)
}

impl Source {
    /// serde's own enums would buffer the table, and an error would lose the line of its key.
    pub(super) fn parse<'t>(
        mut table: Spanned<DeValue<'t>>,
        own_formats: &'t [String],
    ) -> Result<Self, toml::de::Error> {
        let span = table.span();
        if let DeValue::Table(keys) = table.get_mut()
            && !own_formats.is_empty()
            && (keys.contains_key("path") || keys.contains_key("service"))
        {
            let text = |text: &'t String| Spanned::new(span.clone(), DeValue::String(text.into()));
            let texts = DeValue::Array(own_formats.iter().map(text).collect());
            keys.insert(
                Spanned::new(span.clone(), "definitions".into()),
                Spanned::new(span, texts),
            );
        }
        let tagged = TYPES.into_iter().find(|(tag, _)| table.get_ref().get(*tag).is_some());
        // Without a tag, the error names a misspelt key or asks for `path`.
        let parse = tagged.map_or(files as Parser, |(_, parse)| parse);
        parse(table.into())
    }

    /// Makes relative paths start at `folder`.
    pub(super) fn relative_to(self, folder: &Path) -> Self {
        match self {
            Self::Files(files) => Self::Files(files.relative_to(folder).into()),
            Self::OpenSearch(cluster) => Self::OpenSearch(cluster.relative_to(folder).into()),
            Self::Service(service) => Self::Service(service.relative_to(folder).into()),
        }
    }

    pub(super) fn as_cluster(&self) -> Option<&ClusterSource> {
        match self {
            Self::Files(_) | Self::Service(_) => None,
            Self::OpenSearch(cluster) => Some(cluster),
        }
    }

    pub(super) fn as_service(&self) -> Option<&ServiceSource> {
        match self {
            Self::Files(_) | Self::OpenSearch(_) => None,
            Self::Service(service) => Some(service),
        }
    }
}

/// The offset of the mistake. A service checks its table as a whole, and names the key first.
pub(super) fn place_of(error: &toml::de::Error, table: &Spanned<DeValue<'_>>) -> usize {
    let keys = Some(table.get_ref()).filter(|keys| keys.get("service").is_some());
    let named = keys.and_then(|keys| keys.get(error.message().split('`').nth(1)?));
    named.map(Spanned::span).or(error.span()).unwrap_or(table.span()).start
}
