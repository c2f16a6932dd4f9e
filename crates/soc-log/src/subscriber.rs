//! The subscriber that passes this crate's events, and no others, to the writer.

use std::fmt::Debug;

use tracing::field::{Field, Visit};
use tracing::level_filters::LevelFilter;
use tracing::span::{Attributes, Id, Record};
use tracing::{Event, Metadata, Subscriber};

use crate::{TARGET, writer};

pub(crate) struct JsonLines;

impl Subscriber for JsonLines {
    fn enabled(&self, metadata: &Metadata<'_>) -> bool {
        // The events of rmcp and other dependencies can quote a request.
        // guard: foreign_events_unlogged
        metadata.target() == TARGET
    }

    fn max_level_hint(&self) -> Option<LevelFilter> {
        Some(LevelFilter::INFO)
    }

    fn event(&self, event: &Event<'_>) {
        event.record(&mut WriteLine);
    }

    // The log has no spans.
    fn new_span(&self, _: &Attributes<'_>) -> Id {
        Id::from_u64(1)
    }

    fn record(&self, _: &Id, _: &Record<'_>) {}

    fn record_follows_from(&self, _: &Id, _: &Id) {}

    fn enter(&self, _: &Id) {}

    fn exit(&self, _: &Id) {}
}

/// Writes an event's one field, which is the whole line.
struct WriteLine;

impl Visit for WriteLine {
    fn record_str(&mut self, _: &Field, line: &str) {
        writer::push(line);
    }

    fn record_debug(&mut self, _: &Field, line: &dyn Debug) {
        writer::push(&format!("{line:?}"));
    }
}
