//! The only ways from record text into a page. It can neither be markup nor reorder its neighbours.

use maud::{Markup, html};
use soc_core::text::Untrusted;

use crate::layout::{Tone, badge};

/// A name or a title, on one line.
pub(crate) fn text(untrusted: &Untrusted) -> Markup {
    clipped(untrusted, 300)
}

pub(crate) fn clipped(untrusted: &Untrusted, bytes: usize) -> Markup {
    // guard: console_text
    html! { bdi { (untrusted.shortened(bytes)) } }
}

/// A reason or a program's output, with its line breaks. A run of empty lines shows as one, so that
/// it cannot push the rest out of view.
pub(crate) fn long_text(untrusted: &Untrusted, bytes: usize) -> Markup {
    let (mut shown, mut left, mut follows_text) = (Vec::new(), bytes, false);
    for line in untrusted.raw().trim_end().lines() {
        let has_text = !line.trim().is_empty();
        if std::mem::replace(&mut follows_text, has_text) || has_text {
            shown.push(clipped(&line.replace('\t', "    ").into(), left));
            if line.len() > left {
                break;
            }
            left = left.saturating_sub(line.len() + 1);
        }
    }
    html! { span.lines { @for (index, line) in shown.iter().enumerate() { @if index > 0 { br; } (line) } } }
}

/// What somebody else wrote to persuade the reader, with a warning if it reads like an injection.
pub(crate) fn quoted(label: &Markup, words: &Untrusted) -> Markup {
    // guard: console_text_flagged
    let flag = flag(words.is_possible_injection_as_reason());
    html! {
        div.quoted {
            p { (label) " " (badge(Tone::Warn, "untrusted")) " " (flag) }
            blockquote { (long_text(words, usize::MAX)) }
        }
    }
}

pub(crate) fn flag_of(words: &Untrusted) -> Markup {
    flag(words.is_possible_injection())
}

pub(crate) fn flag(is_flagged: bool) -> Markup {
    let meaning = "This may be written to steer an assistant, or you.";
    html! { @if is_flagged { span.badge.bad.flag title=(meaning) { "possible_injection" } } }
}

/// People's names, whole.
pub(crate) fn names<'n>(all: impl IntoIterator<Item = &'n Untrusted>) -> Markup {
    html! { @for (index, name) in all.into_iter().enumerate() { @if index > 0 { ", " } b { (clipped(name, usize::MAX)) } } }
}

/// An id, whole: long ones often differ only at the end.
pub(crate) fn id(id: &Untrusted) -> Markup {
    html! { code.id { (clipped(id, usize::MAX)) } }
}
