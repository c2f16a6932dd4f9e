//! Takes a key apart, where the reader puts an entity together from several texts.

use soc_formats::Composition;

/// With more ways to cut a key than this, its words are looked for instead.
const MAX_CUTS: usize = 6;

/// Each way in which the parts can make up the key, as the piece that each gives. None if the ways
/// are too many. Paths are joined with `/` or `\`, so either stands for both.
pub(super) fn cuts<'k>(made: &Composition, key: &'k str) -> Option<Vec<Vec<&'k str>>> {
    let plain = |text: &str| text.to_ascii_lowercase().replace('\\', "/");
    let whole = plain(key);
    // Each is the pieces so far, and where the open one starts.
    let mut ways: Vec<(Vec<&str>, usize)> = vec![(Vec::new(), 0)];
    let mut is_open = false;
    for part in &made.parts {
        let text = plain(&part.before);
        if is_open && text.is_empty() {
            return None;
        }
        let mut longer = Vec::new();
        for (pieces, start) in ways {
            let ends = (start..=if is_open { key.len() } else { start })
                .filter(|end| whole.get(*end..).is_some_and(|rest| rest.starts_with(&text)));
            longer.extend(ends.take(MAX_CUTS + 1).map(|end| {
                let piece = key.get(start..end).filter(|_| is_open);
                (pieces.iter().copied().chain(piece).collect(), end + text.len())
            }));
        }
        if longer.len() > MAX_CUTS {
            return None;
        }
        (ways, is_open) = (longer, !part.paths.is_empty());
    }
    let ended = ways.into_iter().filter_map(|(mut pieces, start)| {
        pieces.extend(key.get(start..).filter(|_| is_open));
        (is_open || start == key.len()).then_some(pieces)
    });
    Some(ended.collect())
}

/// Texts of which a part holds at least one, if the key is made of the parts or is cut out of one.
/// None if that cannot be said.
pub(super) fn traces<'k>(made: &Composition, key: &'k str) -> Option<Vec<&'k str>> {
    let added = made.parts.iter().map(|part| part.before.to_lowercase()).collect::<String>();
    // JSON may escape what is not plain ASCII.
    let is_kept = |c: char| c.is_ascii_alphanumeric() || "._-".contains(c) && !added.contains(c);
    let own = Vec::from_iter(added.split(|c| !is_kept(c)).filter(|word| !word.is_empty()));
    let is_written = |word: &&str| {
        !["", "http", "https"].contains(word) && !own.iter().any(|own| word.contains(own))
    };
    let word = key.split(|c| !is_kept(c)).filter(is_written).max_by_key(|word| word.len())?;
    let joints = made.parts.iter().skip(1).filter(|it| it.before.is_empty()).count();
    // So many joints leave one of these stretches whole.
    let stretch = word.len() / (joints + 1);
    let stretches = (0..=joints).map(|at| word.get(at * stretch..(at + 1) * stretch));
    stretches.collect::<Option<Vec<_>>>().filter(|_| stretch > 0)
}
