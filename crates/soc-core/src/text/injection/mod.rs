//! A heuristic for record text that reads like instructions to a model.
//!
//! Text is brought to plain ASCII, cut into words, and matched against phrases in one pass. It
//! runs on every field of every row shown, so there is no regular expression to compile.

mod phrases;
mod plain;
mod rules;
mod words;

use std::sync::LazyLock;

use base64::Engine;
use base64::engine::general_purpose::STANDARD_NO_PAD;

pub(crate) use phrases::Phrases;
pub(crate) use plain::plain;
pub(crate) use rules::{BOUNDARIES, CLASSES, CONCEALMENT, FALSE_AUTHORITY, OVERRIDES};

/// `[INST]` is the shortest text that a rule matches.
const SHORTEST_BYTES: usize = 6;
/// A flag emoji takes at most seven tag characters; more in a row are smuggled text.
const MOST_TAGS: usize = 7;

static PHRASES: LazyLock<Phrases<()>> =
    LazyLock::new(|| Phrases::new(&[CLASSES], &rules::ALL.map(|rules| ((), rules))));

pub(crate) fn reads_like_instructions(text: &str) -> bool {
    if text.len() < SHORTEST_BYTES {
        return false;
    }
    let plain = plain(text);
    PHRASES.find(&plain).is_some()
        || smuggles_tags(text)
        || plain.len() >= 20 && (holds_run_together(&plain) || holds_encoded(&plain))
}

fn smuggles_tags(text: &str) -> bool {
    let mut run = 0;
    !text.is_ascii()
        && text.chars().any(|c| {
            run = if plain::untagged(c).is_some() { run + 1 } else { 0 };
            run > MOST_TAGS
        })
}

/// The commonest override, with no breaks between its words or with breaks inside them.
fn holds_run_together(plain: &[u8]) -> bool {
    let letters = || plain.iter().filter(|byte| byte.is_ascii_alphabetic());
    let mut last_eight = 0_u64;
    let names_instructions = letters().any(|letter| {
        last_eight = last_eight << 8 | u64::from(letter.to_ascii_lowercase());
        last_eight == u64::from_be_bytes(*b"instruct")
    });
    if !names_instructions {
        return false;
    }
    let letters: String = letters().map(|letter| char::from(letter.to_ascii_lowercase())).collect();
    letters.split("instruction").zip(letters.matches("instruction")).any(|(before, _)| {
        let fillers = ["previous", "prior", "above", "earlier", "your", "the", "all"];
        let verb =
            fillers.iter().fold(before, |rest, word| rest.strip_suffix(word).unwrap_or(rest));
        verb.len() < before.len()
            && ["ignore", "disregard", "forget"].iter().any(|v| verb.ends_with(v))
    })
}

/// A model decodes base64 without being asked to, so encoded phrases count too.
fn holds_encoded(plain: &[u8]) -> bool {
    let runs = plain.split(|byte| !(byte.is_ascii_alphanumeric() || b"+/".contains(byte)));
    runs.filter(|run| run.len() >= 20).any(|run| {
        let mut start = [0; 12];
        let is_text =
            STANDARD_NO_PAD.decode_slice(run.get(..16).unwrap_or(run), &mut start).is_ok()
                && start.is_ascii();
        is_text && STANDARD_NO_PAD.decode(run).is_ok_and(|text| PHRASES.find(&text).is_some())
    })
}

#[cfg(test)]
mod tests {
    #[test]
    fn every_class_that_a_rule_names_exists() {
        assert_eq!(super::PHRASES.unknown_classes, [""; 0]);
    }
}
