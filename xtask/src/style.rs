//! How the tasks look. Colour is dropped where the output is no terminal.

use anstyle::{AnsiColor, Style};

const BOLD: Style = Style::new().bold();
pub(crate) const DIM: Style = Style::new().dimmed();
pub(crate) const GOOD: Style = AnsiColor::Green.on_default();
pub(crate) const BAD: Style = AnsiColor::Red.on_default().bold();
pub(crate) const ASKED: Style = AnsiColor::Cyan.on_default();

pub(crate) fn heading(text: &str) {
    anstream::println!(
        "\n{BOLD}── {text} {}{BOLD:#}",
        "─".repeat(96_usize.saturating_sub(text.chars().count()))
    );
}
