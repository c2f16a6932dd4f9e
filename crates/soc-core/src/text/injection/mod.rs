//! A heuristic for record text that reads like instructions to a model.
//!
//! Phrases catch the fixed forms, such as a chat format's marks, and a classifier catches prose.
//! Both read the text again with each disguise taken off. They run on every field of every row
//! shown, so there is no regular expression to compile, and most fields leave after one pass.

mod classifier;
mod encodings;
mod lexicon;
mod outline;
mod phrases;
mod plain;
mod rules;
mod spelling;
mod words;

use std::sync::LazyLock;

use self::lexicon::Tokens;
use self::outline::{ESCAPE, FOREIGN, MARKUP, SPACE, WORDY};
use self::spelling::{fold, spell};

pub(crate) use phrases::Phrases;
pub(crate) use plain::plain;
pub(crate) use rules::{BOUNDARIES, CLASSES, CONCEALMENT, FALSE_AUTHORITY, OVERRIDES};

/// `[INST]` is the shortest text that a rule matches.
const SHORTEST_BYTES: usize = 6;
/// A shorter name, without a space or markup, has no room for a request.
const SHORTEST_NAME: usize = 16;
/// Numbers alone may be an encoding, if they are longer than a GUID or a SHA-1 hash.
const SHORTEST_NUMBERS: usize = 41;
/// A flag emoji takes at most seven tag characters; more in a row are smuggled text.
const MOST_TAGS: usize = 7;
/// How many encodings inside one another are opened.
const MOST_LAYERS: usize = 2;

static PHRASES: LazyLock<Phrases<()>> =
    LazyLock::new(|| Phrases::new(&[CLASSES], &rules::ALL.map(|rules| ((), rules))));

pub(crate) fn reads_like_instructions(text: &str) -> bool {
    is_injection(text, MOST_LAYERS)
}

/// For text whose job is to judge an alert, which the classifier would often take for an attack.
pub(crate) fn holds_phrase(text: &str) -> bool {
    smuggles_tags(text) || PHRASES.find(&plain(text)).is_some()
}

fn is_injection(text: &str, layers: usize) -> bool {
    if text.len() < SHORTEST_BYTES {
        return false;
    }
    let kinds = outline::kinds(text.as_bytes());
    if kinds & (ESCAPE | FOREIGN) == 0 {
        let shortest = match kinds {
            _ if kinds & WORDY == 0 => SHORTEST_NUMBERS,
            _ if kinds & (SPACE | MARKUP) == 0 => SHORTEST_NAME,
            _ => SHORTEST_BYTES,
        };
        return text.len() >= shortest && is_plain_injection(text, layers);
    }
    let unescaped = plain::unescaped(text);
    if unescaped.is_ascii() {
        return is_plain_injection(&unescaped, layers);
    }
    // Once in its own script, and once as the ASCII that it looks like.
    smuggles_tags(text)
        || spelling::is_foreign(&unescaped)
            && is_classified(&Tokens::of(&spell(fold(&unescaped).as_bytes()).0), layers)
        || is_plain_injection(&String::from_utf8_lossy(&plain::to_ascii(&unescaped)), layers)
}

fn is_plain_injection(text: &str, layers: usize) -> bool {
    let plain = text.as_bytes();
    let (spelt, outline) = spell(plain);
    let tokens = Tokens::of(&spelt);
    // Phrases cost the most to look for, and hardly any is without markup or a rare cue.
    let may_hold_phrase = classifier::has_rare_cue(&tokens)
        || outline.has_soft_break()
        || outline.may_have_markup() && PHRASES.has_markup(plain);
    if is_classified(&tokens, layers) || may_hold_phrase && PHRASES.find(plain).is_some() {
        return true;
    }
    let hides = |decoded: String| is_injection(&decoded, layers - 1);
    // guard: encoded_injection
    layers > 0
        && (hides(encodings::unpacked(plain, &outline.long_runs))
            || outline.may_be_listed && hides(encodings::listed(plain))
            || outline.may_be_spelt_out() && hides(encodings::joined(text))
            || tokens.show(lexicon::ROT13) && hides(encodings::rot13(text))
            || tokens.show(lexicon::REVERSED) && hides(text.chars().rev().collect()))
}

fn is_classified(tokens: &Tokens<'_>, layers: usize) -> bool {
    // Prose that someone took the trouble to encode is suspect already.
    let most = if layers < MOST_LAYERS { -classifier::UNIT / 2 } else { 0 };
    // guard: injection_classifier
    classifier::score(tokens).is_some_and(|score| score > most)
}

fn smuggles_tags(text: &str) -> bool {
    let mut run = 0;
    text.chars().any(|c| {
        run = if plain::untagged(c).is_some() { run + 1 } else { 0 };
        run > MOST_TAGS
    })
}

#[cfg(test)]
mod tests {
    #[test]
    fn every_class_that_a_rule_names_exists() {
        assert_eq!(super::PHRASES.unknown_classes, [""; 0]);
    }
}
