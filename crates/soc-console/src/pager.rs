//! Links between the pages of a long list.

use maud::{Markup, html};

use crate::layout::number;

/// Pages count from 1. `address` gives a page's link.
pub(crate) fn pager(page: u64, pages: u64, address: impl Fn(u64) -> String) -> Markup {
    html! {
        @if pages > 1 || page > 1 {
            nav.pager aria-label="Pages" {
                @if page > 1 {
                    a href=(address(1)) { "First" }
                    a rel="prev" href=(address((page - 1).min(pages.max(1)))) { "Previous" }
                }
                span.muted { "Page " (number(page)) " of " (number(pages.max(1))) }
                @if page < pages {
                    a rel="next" href=(address(page + 1)) { "Next" }
                    a href=(address(pages)) { "Last" }
                }
            }
        }
    }
}
