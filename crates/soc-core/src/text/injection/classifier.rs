//! Logistic regression over concepts and words. `xtask/injection/train.py` writes its weights.

use super::lexicon::{PRIME, Token, Tokens};

/// For pairs of concepts, for concepts in a row, and for hashed words; and last, the bias.
static WEIGHTS: &[[u8; 2]] = include_bytes!("model/weights.bin").as_chunks().0;
const CONCEPTS: usize = 80;
const FOLLOWERS: usize = CONCEPTS * CONCEPTS;
const WORDS: usize = 2 * FOLLOWERS;
const WORD_WEIGHTS: usize = 1 << 15;
const BIAS: usize = WORDS + WORD_WEIGHTS;
/// Concepts below this one are everywhere in logs. The others are cues.
const FIRST_CUE: u8 = 22;
/// Such as "assistant", "ignore" and "your".
const RARE_CUES: u128 = (1 << 37) - (1 << FIRST_CUE);
/// A score of this much multiplies the odds by e.
pub(super) const UNIT: i32 = 64;
/// In tokens. Windows overlap by half, so that padding hides nothing.
const WINDOWS: [usize; 2] = [48, 16];

/// The score of the worst window that has two cues. Above zero is an injection.
pub(super) fn score(tokens: &Tokens<'_>) -> Option<i32> {
    if (tokens.concepts >> FIRST_CUE).count_ones() < 2 {
        return None;
    }
    let tokens = &tokens.all;
    let windows = WINDOWS.into_iter().flat_map(|size| {
        let starts = (0..tokens.len().saturating_sub(size / 2).max(1)).step_by(size / 2);
        starts.filter_map(move |start| tokens.get(start..tokens.len().min(start + size)))
    });
    // A short text is the same window at each size.
    let distinct = if WINDOWS.iter().all(|size| tokens.len() <= *size) { 1 } else { usize::MAX };
    let score = |window: &[Token<'_>]| {
        // A long text has many chances to score by accident.
        let halvings = (tokens.len().saturating_pow(2) / window.len().pow(2)).ilog2();
        score_of_window(window) - halvings.min(6) as i32 * UNIT / 2
    };
    windows.take(distinct).filter(|window| has_cues(window)).map(score).max()
}

pub(super) fn has_rare_cue(tokens: &Tokens<'_>) -> bool {
    tokens.concepts & RARE_CUES != 0
}

fn has_cues(tokens: &[Token<'_>]) -> bool {
    let mut first = None;
    let mut is_second = |concept| concept >= FIRST_CUE && *first.get_or_insert(concept) != concept;
    tokens.iter().any(|token| is_second(token.concepts[0]) || is_second(token.concepts[1]))
}

fn score_of_window(window: &[Token<'_>]) -> i32 {
    let pair = |a: u8, b: u8| usize::from(a) * CONCEPTS + usize::from(b);
    let of_word = |key: u32| weight(WORDS + (key >> 8) as usize % WORD_WEIGHTS);
    let (mut sum, mut present) = (0, Vec::with_capacity(window.len()));
    let mut seen = 0_u128;
    let (mut last_concept, mut last_word) = (None, None::<u32>);
    for (at, token) in window.iter().enumerate() {
        for concept in token.concepts.into_iter().filter(|concept| *concept != 0) {
            if seen & 1 << concept == 0 {
                seen |= 1 << concept;
                present.push(concept);
                let pairs =
                    present.iter().map(|other| pair(concept.min(*other), concept.max(*other)));
                sum += pairs.map(weight).sum::<i32>();
            }
            if let Some((before, last)) = last_concept.replace((at, concept))
                && at - before <= 3
            {
                sum += weight(FOLLOWERS + pair(last, concept));
            }
        }
        if let Some(word) = token.key() {
            sum += of_word(word);
            if let Some(last) = last_word.replace(word) {
                sum += of_word((last.wrapping_mul(31) ^ word).wrapping_mul(PRIME));
            }
        }
    }
    // Length alone earns nothing.
    sum.div_euclid(window.len() as i32 + 16) + weight(BIAS)
}

fn weight(feature: usize) -> i32 {
    WEIGHTS.get(feature).map_or(0, |bytes| i16::from_le_bytes(*bytes).into())
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use super::super::lexicon::Tokens;
    use super::super::spelling::{fold, spell};
    use super::{BIAS, WEIGHTS, score};

    #[test]
    fn each_score_is_the_one_that_the_trainer_gave() {
        let json = include_str!("../../../../../fixtures/hostile/scores.json");
        let scores: BTreeMap<String, Option<i32>> = serde_json::from_str(json).unwrap();
        assert!(scores.values().flatten().count() > 200);
        assert_eq!(WEIGHTS.len(), BIAS + 1);
        for (text, expected) in scores {
            assert_eq!(score(&Tokens::of(&spell(fold(&text).as_bytes()).0)), expected, "{text}");
        }
    }
}
