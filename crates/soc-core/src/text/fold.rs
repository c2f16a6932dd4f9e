use std::borrow::Cow;

/// Lower-cases text for comparison. Every store matches "in any case" through this function.
///
/// It works a character at a time, so the fold of a substring is a substring of the fold.
pub fn fold(text: &str) -> Cow<'_, str> {
    if !text.is_ascii() {
        let lower = text.chars().flat_map(char::to_lowercase);
        Cow::Owned(lower.map(|c| if c == 'ς' { 'σ' } else { c }).collect())
    } else if text.bytes().fold(false, |has_upper, byte| has_upper | byte.is_ascii_uppercase()) {
        Cow::Owned(text.to_ascii_lowercase())
    } else {
        Cow::Borrowed(text)
    }
}
