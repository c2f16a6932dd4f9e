//! Alerts over time, as stacked bars in SVG.

use maud::{Markup, html};
use soc_core::Dashboard;
use soc_core::port::{Context, SourceStatus};
use soc_core::record::{RecordKind, Time};

use crate::layout::{Tile, Tone, note, number};
use crate::series::{HOUR, Series};

/// The class and name of each of a bucket's counts, drawn from the back to the front.
const LAYERS: [(&str, &str); 3] =
    [("low", "Lower or unrated"), ("medium", "Medium"), ("high", "High and critical")];
const LEFT: u64 = 44;
const TOP: u64 = 8;
const WIDTH: u64 = 576;
const HEIGHT: u64 = 168;

/// The tile and the chart.
pub(crate) fn show(
    dashboard: &Dashboard,
    sources: Option<&[SourceStatus]>,
    cx: &Context,
) -> (Tile, Markup) {
    let holding =
        || sources.into_iter().flatten().filter(|one| one.kind == Some(RecordKind::Alerts));
    if sources.is_some() && holding().next().is_none() {
        let words = "No source of alerts is loaded";
        return (
            Tile::new(Tone::Plain, "None", words),
            html! { (heading()) p.muted { (words) "." } },
        );
    }
    let oldest = holding().filter_map(|one| one.oldest).min();
    let newest = holding().filter_map(|one| one.newest).max();
    // The chart ends at the newest alert, so that an old export shows. It ends in the future only
    // if all alerts lie there: one wrong clock must not push the others off it.
    let end =
        newest.filter(|newest| *newest < cx.now() || oldest > Some(cx.now())).unwrap_or(cx.now());
    let Some(series) = Series::count(dashboard, oldest, end, cx) else { return failed() };
    let [all, _, high] =
        series.buckets.iter().fold([0; 3], |[a, b, c], (_, [x, y, z])| [a + x, b + y, c + z]);
    let unit = if series.step == HOUR { "hours" } else { "days" };
    let period = format!("{} {unit} to {}", series.buckets.len(), part(end, 0, 10));
    let detail = format!("{} high or critical, {period}", number(high));
    let chart = html! {
        header.split {
            (heading())
            ul.legend { @for (class, name) in LAYERS.iter().rev() { li.(class) { (name) } } }
        }
        (series.svg(&format!("{all} alerts in the {period}")))
        @if !series.complete { (note(Tone::Warn, "Not every source could be counted in full.")) }
    };
    (Tile::new(if series.complete { Tone::Plain } else { Tone::Warn }, number(all), detail), chart)
}

/// The tile and the chart's place, when the alerts could not be counted.
pub(crate) fn failed() -> (Tile, Markup) {
    let words = "The alerts could not be counted";
    (Tile::new(Tone::Bad, "Unknown", words), html! { (heading()) (note(Tone::Bad, words)) })
}

fn heading() -> Markup {
    html! { h2 { "Alerts over time" } }
}

impl Series {
    fn svg(&self, summary: &str) -> Markup {
        let most = self.buckets.iter().flat_map(|(_, counts)| *counts).max().unwrap_or(0);
        let tick = round_up(most.div_ceil(4));
        let y_of = |count: u64| (TOP + HEIGHT) as f64 - (count * HEIGHT) as f64 / (tick * 4) as f64;
        let slot = WIDTH as f64 / self.buckets.len() as f64;
        let label_every = self.buckets.len().div_ceil(if self.step == HOUR { 4 } else { 8 });
        html! {
            svg #chart viewBox=(format!("0 0 {} {}", LEFT + WIDTH + 8, TOP + HEIGHT + 24)) role="img" aria-label=(summary) {
                @for count in (0..=4).map(|line| line * tick) {
                    line x1=(LEFT) x2=(LEFT + WIDTH) y1=(y_of(count)) y2=(y_of(count)) {}
                    text x=(LEFT - 8) y=(y_of(count) + 4.0) text-anchor="end" { (short(count)) }
                }
                @for (index, (start, counts)) in self.buckets.iter().enumerate() {
                    @let x = LEFT as f64 + slot * index as f64;
                    @let [all, _, high] = counts;
                    g {
                        title { (self.label(*start)) ": " (all) " in all, " (high) " high or critical" }
                        @for ((class, _), count) in LAYERS.iter().zip(counts).filter(|(_, count)| **count > 0) {
                            // One alert among thousands still shows.
                            @let top = y_of(*count).min(y_of(0) - 1.5);
                            rect.(class) x=(format!("{:.1}", x + slot * 0.14)) width=(format!("{:.1}", slot * 0.72))
                                y=(format!("{top:.1}")) height=(format!("{:.1}", y_of(0) - top)) {}
                        }
                    }
                    @if index % label_every == 0 {
                        text x=(format!("{:.1}", x + slot / 2.0)) y=(TOP + HEIGHT + 18) text-anchor="middle" { (self.label(*start)) }
                    }
                }
            }
        }
    }

    fn label(&self, start: Time) -> String {
        part(start, 5, if self.step == HOUR { 16 } else { 10 })
    }
}

/// Part of `2026-01-31 09:00:00Z`.
fn part(time: Time, from: usize, to: usize) -> String {
    time.to_string().get(from..to).unwrap_or_default().replace('T', " ")
}

/// The next number that makes a good step on an axis.
fn round_up(count: u64) -> u64 {
    let magnitude = 10_u64.pow(count.max(1).ilog10());
    count.max(1).div_ceil(magnitude) * magnitude
}

fn short(count: u64) -> String {
    match count {
        1_000_000.. => format!("{}M", count as f64 / 1e6),
        1_000.. => format!("{}k", count as f64 / 1e3),
        _ => count.to_string(),
    }
}
