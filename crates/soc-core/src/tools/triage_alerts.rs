use std::cmp::Reverse;
use std::collections::HashMap;
use std::net::IpAddr;
use std::time::Duration;

use schemars::JsonSchema;
use serde::Serialize;

use crate::answer::{Coverage, Flag, Notice, Shown, Sources, WarningCode, fit};
use crate::argument::{Cursor, Filters, Limit, Selection, input};
use crate::guard::Refusal;
use crate::join::{AssetMatch, Inventory, MatchedBy};
use crate::port::{AlertGroup, FirstGroups, PortError, Ranking, Span, Subject, Watchlist};
use crate::record::{Alert, Classification, Indicator, RecordKind, Severity, Status, Time};
use crate::text::Untrusted;
use crate::tool::{Call, Found, Group, SimilarFields, Tool, explain_overlap};
use crate::view::{VerdictView, first};

const PRECEDENT_BYTES: usize = 200;

pub(super) struct TriageAlerts {
    /// How far back to look when there is no `since`.
    pub(super) window: Option<Duration>,
}

input! {
    Input {
        ..filters: Filters;
        limit: Option<Limit> = Limit::DESCRIPTION;
        cursor: Option<Cursor> = Cursor::DESCRIPTION;
    }
}

#[derive(Serialize, JsonSchema)]
pub(super) struct Answer {
    /// Groups, not alerts.
    total: u64,
    count: usize,
    alert_total: u64,
    groups: Vec<Row>,
    #[serde(skip_serializing_if = "Option::is_none")]
    message: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    next_cursor: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    similar_fields: SimilarFields,
    coverage: Coverage,
    notice: Notice,
}

#[derive(Clone, Serialize, JsonSchema)]
struct Row {
    title: Option<Shown>,
    host: Option<Shown>,
    #[serde(skip_serializing_if = "Option::is_none")]
    src_ip: Option<IpAddr>,
    severity: Severity,
    count: u64,
    first: Option<Time>,
    last: Option<Time>,
    reasons: Vec<String>,
    example_id: Option<Shown>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    flags: Vec<Flag>,
}

/// A group, with all that its rank depends on.
struct Ranked<'a> {
    group: &'a AlertGroup,
    /// The worst verdict among its mentions, and how many have that verdict.
    intel: Option<(Classification, usize)>,
    asset: Option<AssetMatch<'a>>,
    /// How many of all alerts have its title.
    frequency: u64,
}

impl Tool for TriageAlerts {
    const NAME: &'static str = "triage_alerts";
    const TITLE: &'static str = "Triage open alerts";
    const GROUPS: &'static [Group] = &[Group::Alerts, Group::Small];
    const DESCRIPTION: &'static str = "\
        Start here: what needs attention now. Groups alerts by title and host, worst first. status \
        defaults to open, without in_progress. Example: {\"since\":\"24h\"}. Returns groups with \
        reasons and an example_id; get_alert takes it.";

    type Input = Input;
    type Answer = Answer;

    fn target(input: &Input) -> Option<Untrusted> {
        input.filters.target()
    }

    fn run(&self, input: Input, call: &Call<'_>) -> Result<Answer, Refusal> {
        let now = Cursor::frozen(input.cursor.as_ref(), call.cx.now());
        let mut selection = input.filters.select(now)?;
        let filter = &mut selection.filter;
        let names_status = filter.status.is_some();
        filter.status.get_or_insert(Status::Open);
        let window = self.window.filter(|_| filter.since.is_none());
        let start = window.map(|window| filter.until.unwrap_or(now).minus(window));
        filter.since = filter.since.or(start);
        let pager = selection.pager(Self::NAME, None::<()>, input.cursor, now)?;
        let ([offset], limit) = (pager.offsets()?, Limit::rows(input.limit));

        let sources = call.open(RecordKind::Alerts)?;
        if let Some(start) = start {
            let message =
                format!("Only alerts since {start} were triaged. Give since to look further back.");
            sources.warn(WarningCode::TriageWindow, message);
        }
        let list = sources.also(RecordKind::Intel, || call.store.watchlist(call.cx))?;
        let list = list.unwrap_or_else(|| Watchlist::of([]));
        let assets = call.assets(&sources)?;
        let inventory = Inventory::new(&assets);
        let by = Ranking {
            first: offset + limit,
            list: &list,
            intel: &|indicators| listed_as(indicators, &sources, call),
            criticality: &|subject| criticality(asset_of(subject, &inventory)),
        };
        let (first_groups, similar_fields) = call.ask(&mut selection, &sources, |selection| {
            let found = call.store.triage_first(call.cx, &selection.question(), &by)?;
            Ok(Found { total: found.set.alerts, unseen: Vec::new(), answer: found })
        })?;
        let FirstGroups { set, frequencies, all_alerts } = first_groups;
        let ranked = rank(&set.groups, &frequencies, &inventory, &by)?;
        let page: Vec<_> = ranked.iter().skip(offset).take(limit).collect();
        let dated = page.iter().map(|one| one.group.span).fold(Span::default(), Span::plus);
        explain_overlap(&selection.question(), dated, &sources);
        let ids: Vec<_> = page.iter().map(|one| one.group.id_of_example()).collect();
        let examples = call.store.alerts_by_id(call.cx, &ids, 1)?;
        let message = match set.alerts {
            0 if !names_status => of_other_status(&selection, call)?,
            _ => None,
        };
        let coverage = sources.coverage();

        let row =
            |(one, example): (&&Ranked<'_>, Vec<Alert>)| one.row(example.first(), all_alerts, call);
        let rows: Vec<_> = page.iter().zip(examples).map(row).collect();
        Ok(fit(rows.len(), |count| Answer {
            total: set.total,
            count,
            alert_total: set.alerts,
            groups: first(&rows, count),
            message: message.clone(),
            next_cursor: pager.cursor_if_more(offset + count, set.total),
            similar_fields: similar_fields.clone(),
            coverage: coverage.clone(),
            notice: Notice,
        }))
    }
}

/// An export of worked alerts has none that is open, which must not read as having none.
fn of_other_status(selection: &Selection, call: &Call<'_>) -> Result<Option<String>, PortError> {
    let total = |status| {
        let mut other = selection.clone();
        other.filter.status = Some(status);
        call.aside(|| call.total(&other.question()))
    };
    let both = total(Status::InProgress)?.zip(total(Status::Closed)?);
    Ok(both.filter(|both| *both != (0, 0)).map(|(in_progress, closed)| {
        format!(
            "No matching alert is open, but {in_progress} are in_progress and {closed} closed. \
             Give status to triage those."
        )
    }))
}

fn listed_as(
    indicators: &[Indicator],
    sources: &Sources<'_>,
    call: &Call<'_>,
) -> Result<Vec<Option<Classification>>, PortError> {
    let verdicts = call.verdicts(sources, indicators)?;
    Ok(verdicts.iter().map(|one| one.hit().map(|_| one.classification())).collect())
}

fn asset_of<'a>(subject: &Subject, inventory: &Inventory<'a>) -> Option<AssetMatch<'a>> {
    match subject {
        Subject::Host(host) => inventory.of_host(host),
        Subject::Address(address) => inventory.of_address(*address),
        Subject::Nothing => None,
    }
}

fn criticality(asset: Option<AssetMatch<'_>>) -> Severity {
    asset.map(|found| found.asset.criticality).unwrap_or_default()
}

/// The groups in the order that [`Ranking`] describes.
fn rank<'a>(
    groups: &'a [AlertGroup],
    frequencies: &[u64],
    inventory: &Inventory<'a>,
    by: &Ranking<'_>,
) -> Result<Vec<Ranked<'a>>, PortError> {
    let mut indicators = Vec::from_iter(groups.iter().flat_map(|group| &group.indicators));
    indicators.sort_unstable();
    indicators.dedup();
    let verdicts = (by.intel)(&Vec::from_iter(indicators.iter().copied().cloned()))?;
    let verdicts: HashMap<_, _> = indicators.into_iter().zip(verdicts).collect();

    let weigh = |(group, frequency): (&'a AlertGroup, &u64)| {
        let listed = || group.indicators.iter().filter_map(|one| *verdicts.get(one)?);
        Ranked {
            group,
            intel: listed()
                .max()
                .map(|worst| (worst, listed().filter(|one| *one == worst).count())),
            asset: asset_of(&group.subject, inventory),
            frequency: group.span.count.max(*frequency),
        }
    };
    let mut ranked: Vec<_> = groups.iter().zip(frequencies).map(weigh).collect();
    ranked.sort_by_key(|one| {
        let weight =
            (one.group.severity, one.intel.map(|(worst, _)| worst), criticality(one.asset));
        (Reverse(weight), one.frequency, one.group.example)
    });
    Ok(ranked)
}

impl Ranked<'_> {
    fn row(&self, example: Option<&Alert>, all_alerts: u64, call: &Call<'_>) -> Row {
        let (group, text) = (self.group, call.text);
        let (host, src_ip) = match &group.subject {
            Subject::Host(host) => (text.line(host), None),
            Subject::Address(address) => (None, Some(*address)),
            Subject::Nothing => (None, None),
        };
        let mut flags =
            example.map_or_else(|| text.flags(&group.title), |alert| text.alert_flags(alert));
        let mut reasons = self.reasons(all_alerts);
        if let Some(verdict) = call.decided().and_then(|all| all.precedent(&group.name())) {
            let precedent = VerdictView::of(verdict, PRECEDENT_BYTES, text);
            reasons.extend(precedent.as_precedent());
            flags.extend(precedent.flags);
            flags.dedup();
        }
        Row {
            title: text.line(&group.title),
            host,
            src_ip,
            severity: group.severity,
            count: group.span.count,
            first: group.span.first,
            last: group.span.last,
            reasons,
            example_id: example.map(|alert| text.id(&alert.identity)),
            flags,
        }
    }

    fn reasons(&self, all_alerts: u64) -> Vec<String> {
        let mut reasons = vec![format!("severity {}", self.group.severity)];
        if let Some((verdict, count)) = self.intel {
            reasons.push(format!("intel lists {count} of its indicators as {verdict}"));
        }
        if let Some(AssetMatch { asset, by }) =
            self.asset.filter(|one| one.asset.criticality > Severity::Unknown)
        {
            let likely = if by == MatchedBy::LikelyName { "likely " } else { "" };
            reasons.push(format!("{likely}asset criticality {}", asset.criticality));
        }
        let rare = if self.frequency.saturating_mul(50) <= all_alerts { "rare " } else { "" };
        reasons.push(format!("{rare}rule: {} of {all_alerts} alerts", self.frequency));
        reasons
    }
}
