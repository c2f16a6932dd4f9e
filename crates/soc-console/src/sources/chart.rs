//! A source's records as small bars in SVG, with its gaps shaded.

use std::time::Duration;

use maud::{Markup, html};
use soc_core::record::Time;

use super::history::History;
use crate::layout::{moment, number, span_of};

const WIDTH: f64 = 480.0;
const HEIGHT: f64 = 48.0;
/// A short gap in a long chart still shows.
const NARROWEST_GAP: f64 = 6.0;
/// Clocks differ by a little.
const SKEW: Duration = Duration::from_mins(10);

pub(super) fn figure(history: &History) -> Markup {
    let History { since, now, step, bars, .. } = history;
    let whole = now.floor(*step).plus(*step).since(*since).as_secs_f64();
    let x_of = |time: Time| time.since(*since).as_secs_f64() / whole * WIDTH;
    let most = bars.iter().map(|(_, count)| *count).max().unwrap_or(1);
    let total: u64 = bars.iter().map(|(_, count)| count).sum();
    let summary = format!("{} in {}", number(total), history.range);
    let inner = history.gaps.iter().map(|(from, to)| (x_of(*from), x_of(*to)));
    let shaded = inner.chain(history.silent_since.map(|from| (x_of(from), WIDTH)));
    html! {
        figure.history {
            svg viewBox=(format!("0 0 {WIDTH} {HEIGHT}")) preserveAspectRatio="none" role="img" aria-label=(summary) {
                @for (from, to) in shaded {
                    @let width = (to - from).max(NARROWEST_GAP);
                    rect.gap x=(short(to - width)) width=(short(width)) y="0" height=(HEIGHT) {}
                }
                @for (start, count) in bars {
                    // One record among thousands still shows.
                    @let height = (*count as f64 / most as f64 * (HEIGHT - 4.0)).max(2.0);
                    rect x=(short(x_of(*start))) width=(short(x_of(since.plus(*step)) * 0.8))
                        y=(short(HEIGHT - height)) height=(short(height)) {
                        title { (start) ": " (number(*count)) }
                    }
                }
            }
            figcaption {
                p.axis { span { (history.range) " ago" } span { (summary) } span { "now" } }
                (remarks(history))
            }
        }
    }
}

/// What the shading shows, in words.
fn remarks(history: &History) -> Markup {
    let longest = history.gaps.iter().max_by_key(|(from, to)| to.since(*from));
    html! {
        @if !history.complete { p.remark { "Not all of its records could be counted." } }
        @if let Some(from) = history.silent_since {
            p.remark { "No record for the last " (span_of(history.now.since(from))) "." }
        }
        @if let Some((from, to)) = longest {
            p.remark {
                @if history.gaps.len() > 1 { (history.gaps.len()) " gaps, the longest of " } @else { "A gap of " }
                (span_of(to.since(*from))) " from " (moment(*from)) "."
            }
        }
        @match history.newest {
            None if history.complete && history.bars.is_empty() => p.remark { "It has no record with a time." },
            Some(newest) if newest.since(history.now) > SKEW => p.remark {
                "Its newest record is dated " (moment(newest)) ". Check its clock and " code { "timezone" } "."
            },
            _ => {},
        }
    }
}

fn short(coordinate: f64) -> String {
    format!("{coordinate:.1}")
}
