use std::cmp::Reverse;

use schemars::JsonSchema;
use serde::Serialize;

use crate::answer::{Coverage, Flag, Notice, Shown, fit};
use crate::argument::{Cursor, FieldArgument, Filters, Limit, input};
use crate::guard::{Guard, Refusal};
use crate::record::{Collection, FieldName, RecordKind};
use crate::text::Untrusted;
use crate::tool::{Call, Found, Group, SimilarFields, Tool, holding, similar};
use crate::view::{ValueType, first, window};

/// How many values a field's type is worked out from, and how many of those are shown.
const SAMPLED: usize = 8;
const EXAMPLES: usize = 3;

pub(super) struct DescribeFields;

input! {
    Input {
        ..filters: Filters;
        kind: Option<Collection> = "Default events, if there are any.";
        name: Option<FieldArgument> = "Part of a field's name.";
        limit: Option<Limit> = Limit::DESCRIPTION;
        cursor: Option<Cursor> = Cursor::DESCRIPTION;
    }
}

#[derive(Serialize, JsonSchema)]
pub(super) struct Answer {
    #[schemars(with = "String")]
    kind: RecordKind,
    /// Fields, not records.
    total: u64,
    count: usize,
    fields: Vec<Row>,
    #[serde(skip_serializing_if = "Option::is_none")]
    next_cursor: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    message: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    similar_fields: SimilarFields,
    coverage: Coverage,
    notice: Notice,
}

#[derive(Clone, Serialize, JsonSchema)]
struct Row {
    name: Option<Shown>,
    r#type: ValueType,
    records: u64,
    examples: Vec<Shown>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    flags: Vec<Flag>,
}

impl Tool for DescribeFields {
    const NAME: &'static str = "describe_fields";
    const TITLE: &'static str = "Describe fields";
    const GROUPS: &'static [Group] = &[Group::Alerts, Group::Events];
    const DESCRIPTION: &'static str = "\
        Find the fields that matching records have, for where, fields and group_by. Example: \
        {\"name\":\"command\"}. Returns them commonest first, with types and examples.";

    type Input = Input;
    type Answer = Answer;

    fn target(input: &Input) -> Option<Untrusted> {
        input.filters.target().or_else(|| Some(input.name.as_ref()?.text().clone()))
    }

    fn run(&self, input: Input, call: &Call<'_>) -> Result<Answer, Refusal> {
        let now = Cursor::frozen(input.cursor.as_ref(), call.cx.now());
        let mut selection = input.filters.select(now)?;
        if let (Some(Collection::Events), Some(filter)) = (input.kind, selection.alert_filter()) {
            return Err(Refusal::from(Guard::AlertFilter).at(filter));
        }
        let sources = call.sources()?;
        let has_events = selection.alert_filter().is_none() && sources.holds(RecordKind::Events);
        let of =
            input.kind.unwrap_or(if has_events { Collection::Events } else { Collection::Alerts });
        selection.of = of;
        let pager = selection.pager(Self::NAME, Some((of, &input.name)), input.cursor, now)?;
        let ([offset], limit) = (pager.offsets()?, Limit::rows(input.limit));

        let sources = sources.needing(of.into())?;
        let (known, mut similar_fields) = call.ask(&mut selection, &sources, |selection| {
            let known = call.store.fields(call.cx, of, &selection.question())?;
            let total = known.values().copied().max().unwrap_or(0);
            Ok(Found { total, unseen: Vec::new(), answer: known })
        })?;
        let (listed, near) = match input.name.as_ref().map(FieldArgument::text) {
            Some(part) => match holding(part, of, &known) {
                [written, by_letters] if !written.is_empty() => (written, by_letters),
                [_, by_letters] if !by_letters.is_empty() => (by_letters, Vec::new()),
                _ => (Vec::new(), similar([part], of, &known)),
            },
            None => {
                // The sort is stable, so common names stay ahead of paths that are as common.
                let mut all = Vec::from_iter(known.keys());
                all.sort_by_key(|field| Reverse(known.get(field)));
                (all, Vec::new())
            }
        };
        if !near.is_empty() {
            similar_fields.get_or_insert_with(|| call.suggest(of, near));
        }
        let page = Vec::from_iter(window(&listed, offset, limit).into_iter().cloned());
        let examples = call.store.examples(call.cx, of, &selection.question(), &page, SAMPLED)?;
        let coverage = sources.coverage();

        let row = |(field, values): (&FieldName, &Vec<Untrusted>)| Row {
            name: call.text.field_name(field, of),
            r#type: ValueType::of(values),
            records: known.get(field).copied().unwrap_or(0),
            examples: (values.iter().take(EXAMPLES))
                .filter_map(|value| call.text.value(field, value, 120))
                .collect(),
            flags: call.text.flags(values.iter().take(EXAMPLES).chain([&field.text(of)])),
        };
        let (rows, total) =
            (Vec::from_iter(page.iter().zip(&examples).map(row)), listed.len() as u64);
        let message = listed.is_empty().then(|| match known.len() {
            0 => format!("No {} matches the filters.", of.noun()),
            all => format!("No name of the {all} fields holds that. Leave out name to see them."),
        });
        Ok(fit(rows.len(), |count| Answer {
            kind: of.into(),
            total,
            count,
            fields: first(&rows, count),
            next_cursor: pager.cursor_if_more(offset + count, total),
            message: message.clone(),
            similar_fields: similar_fields.clone(),
            coverage: coverage.clone(),
            notice: Notice,
        }))
    }
}
