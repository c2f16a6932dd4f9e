//! Strings that match a schema's `pattern`.

use fastrand::Rng;
use regex_syntax::hir::{Class, Hir, HirKind};

/// The pattern is the server's, so the work that it can ask for is bounded.
const MAX_STEPS: usize = 20_000;

/// A likely match; `None` for syntax that Rust's regex lacks, such as look-around.
pub(super) fn matching(pattern: &str, rng: &mut Rng) -> Option<String> {
    let mut text = String::new();
    write(&regex_syntax::parse(pattern).ok()?, rng, &mut text, &mut { MAX_STEPS })?;
    Some(text)
}

fn write(node: &Hir, rng: &mut Rng, text: &mut String, steps_left: &mut usize) -> Option<()> {
    *steps_left = steps_left.checked_sub(1)?;
    match node.kind() {
        HirKind::Empty | HirKind::Look(_) => {}
        HirKind::Literal(literal) => {
            *steps_left = steps_left.checked_sub(literal.0.len())?;
            text.push_str(std::str::from_utf8(&literal.0).ok()?);
        }
        HirKind::Class(Class::Unicode(class)) => {
            // `\d` and `\w` mean ASCII in JSON Schema, but all of Unicode to this parser.
            let printable: Vec<char> = class
                .iter()
                .flat_map(|range| range.start().max(' ')..=range.end().min('~'))
                .collect();
            text.push(
                rng.choice(&printable)
                    .copied()
                    .or(class.iter().next().map(|range| range.start()))?,
            );
        }
        HirKind::Class(Class::Bytes(class)) => {
            text.push(rng.choice(class.ranges())?.start().into())
        }
        HirKind::Repetition(repetition) => {
            let spare = repetition.max.map_or(8, |max| max.saturating_sub(repetition.min).min(8));
            for _ in 0..repetition.min as usize + rng.usize(..=spare as usize) {
                write(&repetition.sub, rng, text, steps_left)?;
            }
        }
        HirKind::Capture(capture) => write(&capture.sub, rng, text, steps_left)?,
        HirKind::Concat(parts) => {
            for part in parts {
                write(part, rng, text, steps_left)?;
            }
        }
        HirKind::Alternation(options) => write(rng.choice(options)?, rng, text, steps_left)?,
    }
    Some(())
}
