use schemars::JsonSchema;
use serde::Serialize;

use crate::answer::{Flag, Renderer, Shown};
use crate::record::{Comment, Time};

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
    /// The comment in parts of about `bytes`, each with the flags of the whole.
    pub(crate) fn parts(
        comment: &Comment,
        bytes: usize,
        text: Renderer,
    ) -> impl Iterator<Item = Self> {
        let author = comment.author.as_ref().and_then(|name| text.short_line(name, 128));
        let flags = flags_of(comment, text);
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

fn flags_of(comment: &Comment, text: Renderer) -> Vec<Flag> {
    // guard: comments_are_flagged
    text.flags(comment.author.iter().chain([&comment.text]))
}
