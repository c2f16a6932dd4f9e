//! Keeps answers within their size limit.

use std::ops::RangeInclusive;

use serde::Serialize;

pub(crate) const MAX_ANSWER_BYTES: usize = 20_000;

/// The bytes that it takes as JSON.
pub(crate) fn size(part: &impl Serialize) -> usize {
    serde_json::to_vec(part).map_or(usize::MAX, |json| json.len())
}

fn fits_within(bytes: usize, answer: &impl Serialize) -> bool {
    size(answer) <= bytes
}

pub(crate) fn fits(answer: &impl Serialize) -> bool {
    fits_within(MAX_ANSWER_BYTES, answer)
}

/// The answer with the most rows that fits, up to `rows`. It keeps one row, so that paging moves
/// on; the caps on each field make sure that one fits.
pub(crate) fn fit<A: Serialize>(rows: usize, with_rows: impl Fn(usize) -> A) -> A {
    fit_within(MAX_ANSWER_BYTES, rows.min(1)..=rows, with_rows)
}

/// The same for part of an answer, which has fewer bytes.
pub(crate) fn fit_within<A: Serialize>(
    bytes: usize,
    rows: RangeInclusive<usize>,
    with_rows: impl Fn(usize) -> A,
) -> A {
    let (fewest, most) = rows.into_inner();
    let whole = with_rows(most);
    // guard: answer_fitted
    if fewest == most || fits_within(bytes, &whole) {
        return whole;
    }
    let fewer: Vec<usize> = (fewest + 1..most).collect();
    with_rows(fewest + fewer.partition_point(|rows| fits_within(bytes, &with_rows(*rows))))
}
