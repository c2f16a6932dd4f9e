use schemars::JsonSchema;
use serde::Serialize;

use crate::answer::{Flag, Renderer, Shown, flags_if};
use crate::record::{Comment, Time};
use crate::text::Untrusted;

/// A comment, or a part of a long one.
#[derive(Clone, Serialize, JsonSchema)]
pub(crate) struct CommentView {
    author: Option<Shown>,
    time: Option<Time>,
    text: Option<Shown>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    flags: Vec<Flag>,
}

impl CommentView {
    /// The first `bytes` of the comment.
    pub(crate) fn start(comment: &Comment, bytes: usize, text: Renderer) -> Self {
        Self {
            author: comment.author.as_ref().and_then(|name| text.short_line(name, 128)),
            time: comment.time,
            text: text.passage(&comment.text, 0, bytes).0,
            flags: text.flags(texts_of(comment)),
        }
    }

    /// The comment in parts of about `bytes`, each with the flags of the whole.
    pub(crate) fn parts(
        comment: &Comment,
        bytes: usize,
        text: Renderer,
    ) -> impl Iterator<Item = Self> {
        let author = comment.author.as_ref().and_then(|name| text.short_line(name, 128));
        let flags = flags_if(texts_of(comment).any(Untrusted::is_possible_injection));
        let passage = move |from| text.passage(&comment.text, from, bytes);
        let passages = std::iter::successors(Some(passage(0)), move |(_, rest)| rest.map(passage));
        passages.map(move |(text, _)| Self {
            author: author.clone(),
            time: comment.time,
            text,
            flags: flags.clone(),
        })
    }
}

fn texts_of(comment: &Comment) -> impl Iterator<Item = &Untrusted> {
    // guard: comments_are_flagged
    let own = Some(&comment.text);
    comment.author.iter().chain(own)
}
