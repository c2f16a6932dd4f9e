//! What a source's formats answer to a walk's questions.

use super::ReadOptions;
use crate::container::Recogniser;
use crate::document::Document;
use crate::kind::Kind;

impl Recogniser for ReadOptions {
    fn is_header(&self, names: &Document) -> bool {
        self.mappings.is_header(names)
    }

    fn kind_of(&self, document: &Document) -> Option<Kind> {
        self.mappings.kind_of(document)
    }

    fn split_line(&self, line: &str, document: &mut Document) -> bool {
        self.mappings.split_line(line, document)
    }

    fn keeps_events(&self) -> bool {
        self.settings().events
    }

    fn takes_any_event(&self) -> bool {
        self.mappings.of_any_event().is_some()
    }

    fn is_of_known_format(&self, entry: &Document) -> bool {
        self.mappings.knows(entry)
    }
}
