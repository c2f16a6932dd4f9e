//! A record's times, each in the zone and the order of day and month that apply to it.

use std::borrow::Cow;

use jiff::tz::TimeZone;
use soc_core::record::Time;

use super::view::is_meaningful;
use super::{Field, View, excerpt};
use crate::formats::Format;
use crate::options::zone;
use crate::time::{DateOrder, ParsedTime, TimeContext, means_never};

/// A time in a record, and what its text alone says.
struct Written<'t> {
    text: &'t str,
    format: &'t Format,
    parsed: Option<ParsedTime>,
}

impl<'v> View<'v> {
    /// The first time that can be read.
    pub(super) fn time(&self, field: Field) -> Option<Time> {
        let time = self.written_times(field).find_map(|written| self.resolve_time(written));
        if time.is_none()
            && let Some(Written { text, .. }) = self.written_times(field).next()
        {
            self.notes.borrow_mut().unreadable_time.get_or_insert_with(|| excerpt(text));
        }
        time.flatten()
    }

    /// All the times that can be read.
    pub(super) fn times(&self, field: Field) -> impl Iterator<Item = Time> {
        self.written_times(field).filter_map(|written| self.resolve_time(written).flatten())
    }

    /// A time that does not date the record, so that no doubt about it holds the record back.
    pub(super) fn in_rfc_3339<'t>(&self, text: &'t str) -> Option<Cow<'t, str>> {
        if text.parse::<Time>().is_ok() {
            return Some(text.into());
        }
        Some(self.time_aside(text)??.to_string().into())
    }

    /// The same as [`Self::resolve_time`] gives it.
    pub(super) fn time_aside(&self, text: &str) -> Option<Option<Time>> {
        let shown_order = self.shown_order.or(self.notes.borrow().evidence.order());
        let aside = View { shown_order, ..self.of_inner(self.mapping, self.document) };
        aside.resolve_time(aside.parse_time(text, self.mapping.format))
    }

    fn written_times(&self, field: Field) -> impl Iterator<Item = Written<'v>> {
        let all = self.paths(field).flat_map(move |path| {
            let values = path.items(self.document).map(|item| item.value.trim());
            let times = values.filter(is_meaningful);
            times.map(move |text| self.parse_time(text, self.mapping.format_of(path)))
        });
        all.filter(|written| !means_never(written.text, written.parsed))
    }

    fn parse_time<'t>(&self, text: &'t str, format: &'t Format) -> Written<'t> {
        let own = self.values(Field::Zone).find_map(zone).or(format.utc.then_some(TimeZone::UTC));
        let parsed = match own {
            Some(zone) => TimeContext { zone, ..self.time_context.clone() }.read(text),
            None => self.time_context.read(text),
        };
        Written { text, format, parsed }
    }

    /// None if it is no time, and `Some(None)` if its day and month cannot be told apart.
    fn resolve_time(&self, Written { text, format, parsed }: Written<'_>) -> Option<Option<Time>> {
        let mut notes = self.notes.borrow_mut();
        Some(match parsed? {
            ParsedTime::At(time) => Some(time),
            ParsedTime::Yearless(time) => Some(*notes.yearless.insert(time)),
            ParsedTime::Ordered(order, _) if self.set_order.is_some_and(|set| set != order) => {
                return None;
            }
            ParsedTime::Ordered(order, time) => {
                notes.evidence.note(order);
                Some(time)
            }
            ParsedTime::Either { day_first, month_first } => {
                let known = self.set_order.or(format.date_order);
                if known.is_none() {
                    notes.ambiguous.get_or_insert_with(|| excerpt(text));
                }
                // guard: format_ambiguous_date
                let order = known.or(self.shown_order);
                order
                    .map(|order| if order == DateOrder::DayFirst { day_first } else { month_first })
            }
        })
    }
}
