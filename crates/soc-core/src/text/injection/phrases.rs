//! Finds any of many phrases in one pass over a text's words.
//!
//! A rule is a row of steps, such as `^ignore|disregard ~2 $earlier instructions`:
//!
//! - `a|b` is either word, `$name` is any word of that class, and `*` is any word at all;
//! - `~2` lets up to two other words come first;
//! - a sign on a word or class asks for the punctuation that [`mark`] describes.

use std::ops::ControlFlow;

use super::words::{ANY, Word, each_word, key, mark};

const BUCKETS: usize = 2_048;

/// Names for sets of words, each written as `a|b|c`.
pub(crate) type Classes = &'static [(&'static str, &'static str)];
pub(crate) type Rules = &'static [&'static str];

/// Rules, each with a label to tell what was found.
pub(crate) struct Phrases<L> {
    steps: Vec<Step<L>>,
    /// For each word, by its key, the steps that it satisfies.
    buckets: Vec<Vec<Entry>>,
    wildcards: Vec<Entry>,
    /// Slips in the rules, which a test looks for.
    pub(crate) unknown_classes: Vec<String>,
}

struct Step<L> {
    /// How many words may lie between the step before and this one. `None` for a rule's first.
    gap: Option<usize>,
    /// Set on a rule's last step.
    label: Option<L>,
}

#[derive(Clone, Copy)]
struct Entry {
    key: u64,
    marks: u8,
    step: usize,
}

impl<L: Copy> Phrases<L> {
    pub(crate) fn new(classes: &[Classes], groups: &[(L, Rules)]) -> Self {
        let buckets = vec![Vec::new(); BUCKETS];
        let (steps, wildcards, unknown_classes) = Default::default();
        let mut phrases = Self { steps, buckets, wildcards, unknown_classes };
        for (label, rules) in groups {
            for rule in *rules {
                phrases.add_rule(rule, *label, classes);
            }
        }
        phrases
    }

    fn add_rule(&mut self, rule: &str, label: L, classes: &[Classes]) {
        let mut gap = None;
        for step in rule.split_whitespace() {
            if let Some(words) = step.strip_prefix('~') {
                gap = words.parse().ok();
            } else {
                self.add_choices(step, 0, classes);
                self.steps.push(Step { gap: gap.replace(0), label: None });
            }
        }
        if let Some(last) = self.steps.last_mut() {
            last.label = Some(label);
        }
    }

    fn add_choices(&mut self, choices: &str, inherited: u8, classes: &[Classes]) {
        for choice in choices.split('|') {
            let marks = choice.bytes().fold(inherited, |marks, sign| marks | mark_of(sign));
            let word =
                choice.trim_matches(|c| u8::try_from(c).is_ok_and(|sign| mark_of(sign) != 0));
            let entry = |key| Entry { key, marks, step: self.steps.len() };
            if let Some(name) = word.strip_prefix('$') {
                let class = classes.iter().copied().flatten().find(|(known, _)| *known == name);
                match class {
                    Some((_, words)) => self.add_choices(words, marks, classes),
                    None => self.unknown_classes.push(name.into()),
                }
            } else if word == "*" {
                self.wildcards.push(entry(ANY));
            } else {
                let entry = entry(key(word.as_bytes()));
                if let Some(entries) = self.buckets.get_mut(bucket(entry.key)) {
                    entries.push(entry);
                }
            }
        }
    }

    /// The label of the first phrase to end in `plain` text.
    pub(crate) fn find(&self, plain: &[u8]) -> Option<L> {
        // For each step, the position of the latest word that got a rule that far, or 0.
        let mut reached = Vec::new();
        each_word(plain, |word| {
            let bucket = self.buckets.get(bucket(word.key)).map_or(&[][..], Vec::as_slice);
            // Later steps first, so that one word does not take the place of an earlier one.
            let entries = bucket.iter().rev().filter(|entry| entry.key == word.key);
            let mut entries = self.wildcards.iter().chain(entries);
            match entries.find_map(|entry| self.advance(entry, word, &mut reached)) {
                Some(label) => ControlFlow::Break(label),
                None => ControlFlow::Continue(()),
            }
        })
        .break_value()
    }

    /// Whether a tag, bracket or heading opens with a word that some rule asks for there.
    pub(super) fn has_markup(&self, plain: &[u8]) -> bool {
        memchr::memchr3_iter(b'<', b'[', b'#', plain).any(|at| {
            let near = plain.get(at + 1..plain.len().min(at + 20)).unwrap_or_default();
            let mut pieces = near.split(|byte| !byte.is_ascii_alphanumeric()).take(3);
            pieces.find(|piece| !piece.is_empty()).map(key).is_some_and(|key| {
                let mut entries = self.buckets.get(bucket(key)).into_iter().flatten();
                let marks = mark::TAG | mark::BRACKET | mark::RULER;
                entries.any(|entry| entry.key == key && entry.marks & marks != 0)
            })
        })
    }

    fn advance(&self, entry: &Entry, word: Word, reached: &mut Vec<usize>) -> Option<L> {
        let [first, last] = word.span;
        let step =
            self.steps.get(entry.step).filter(|_| word.marks & entry.marks == entry.marks)?;
        if let Some(gap) = step.gap {
            let before = *reached.get(entry.step - 1).filter(|at| **at > 0)?;
            (before + 1..=before + 1 + gap).contains(&first).then_some(())?;
        }
        reached.resize(self.steps.len(), 0);
        *reached.get_mut(entry.step)? = last;
        step.label
    }
}

fn bucket(key: u64) -> usize {
    (key >> 32) as usize % BUCKETS
}

fn mark_of(sign: u8) -> u8 {
    match sign {
        b'^' => mark::ORDER,
        b'<' => mark::TAG,
        b'[' => mark::BRACKET,
        b'#' => mark::RULER,
        b'_' => mark::JOINED,
        b'/' => mark::PATH,
        b':' => mark::LABEL,
        b'(' => mark::CALL,
        _ => 0,
    }
}
