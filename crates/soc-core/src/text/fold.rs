use std::borrow::Cow;
use std::ops::Range;

/// How much of a long text is folded at a time.
const WINDOW_BYTES: usize = 16 << 10;

/// Lower-cases text for comparison. Every store matches "in any case" through this function.
///
/// It works a character at a time, so the fold of a substring is a substring of the fold.
pub fn fold(text: &str) -> Cow<'_, str> {
    if !text.is_ascii() {
        let mut folded = String::with_capacity(text.len());
        for c in text.chars() {
            match c {
                '\0'..='\x7F' => folded.push(c.to_ascii_lowercase()),
                'ς' => folded.push('σ'),
                _ => folded.extend(c.to_lowercase()),
            }
        }
        Cow::Owned(folded)
    } else if text.bytes().fold(false, |has_upper, byte| has_upper | byte.is_ascii_uppercase()) {
        Cow::Owned(text.to_ascii_lowercase())
    } else {
        Cow::Borrowed(text)
    }
}

/// Where `text` first holds the folded `needle`. It folds little more than it has to search.
pub(crate) fn find_folded(text: &str, needle: &str) -> Option<Range<usize>> {
    // Windows overlap by the most that a match can take before it is folded.
    let length = WINDOW_BYTES + (needle.len() + 1) * char::MAX_LEN_UTF8;
    (0..text.len().max(1)).step_by(WINDOW_BYTES).find_map(|from| {
        let from = text.floor_char_boundary(from);
        let window = text.get(from..text.ceil_char_boundary(from + length))?;
        let folded = fold(window);
        // `contains` is the quicker, and most texts do not.
        let at = folded.contains(needle).then(|| folded.find(needle))??;
        Some(from + unfolded(window, at)..from + unfolded(window, at + needle.len()))
    })
}

/// Where in `text` the byte `folded_at` of its fold comes from.
fn unfolded(text: &str, folded_at: usize) -> usize {
    if text.is_ascii() {
        return folded_at;
    }
    let mut folded = 0;
    let reaches = |(_, c): &(usize, char)| {
        folded += c.to_lowercase().map(char::len_utf8).sum::<usize>();
        folded > folded_at
    };
    text.char_indices().find(reaches).map_or(text.len(), |(at, _)| at)
}

#[cfg(test)]
mod tests {
    use super::{WINDOW_BYTES, find_folded};

    #[test]
    fn a_needle_is_found_across_the_edge_of_a_window() {
        // The Kelvin sign takes three bytes, and its fold one.
        let word = "\u{212A}\u{212A}Éy";
        for filler in ["x", "İ"] {
            for before in WINDOW_BYTES - 12..WINDOW_BYTES + 40 {
                let lead = filler.repeat(before / filler.len());
                let found = find_folded(&format!("{lead}{word} {lead}{word}"), "kkéy");
                assert_eq!(found, Some(lead.len()..lead.len() + word.len()));
            }
        }
    }
}
