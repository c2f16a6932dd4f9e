//! Reads records page by page, for the questions that a store has no answer of its own to.

use super::{Context, Paging, PortError, Question, Store};
use crate::record::{Collection, Hit};

const PAGE: usize = 1_000;

/// Passes on the matching records, newest first, until `is_enough` holds of how many were read.
/// If that leaves some, it gives how many were read, and how many match.
pub(crate) fn read_newest(
    store: &(impl Store + ?Sized),
    cx: &Context,
    (of, question): (Collection, &Question),
    is_enough: impl Fn(usize) -> bool,
    mut found: impl FnMut(&Hit) -> Result<(), PortError>,
) -> Result<Option<(usize, u64)>, PortError> {
    let (mut read, mut after) = (0, None::<String>);
    loop {
        cx.go_on()?;
        let paging = Paging { after: after.as_deref(), ..Paging::newest(PAGE) };
        let mut page = store.list(cx, of, question, paging)?;
        page.hits.iter().try_for_each(|(hit, _)| found(hit))?;
        read += page.hits.len();
        after = page.hits.pop().map(|(_, position)| position);
        if after.is_none() || read as u64 >= page.total {
            return Ok(None);
        }
        if is_enough(read) {
            return Ok(Some((read, page.total)));
        }
    }
}
