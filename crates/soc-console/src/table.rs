//! Tables. On a narrow screen each row folds, so that every column stays in view.

use maud::{Markup, html};

/// A column, with its heading.
#[derive(Clone, Copy)]
pub(crate) enum Column {
    /// Short values, which stay on one line.
    Short(&'static str),
    /// Text of any length, which wraps. Folded, it has a line of its own.
    Wide(&'static str),
    /// Numbers.
    Figure(&'static str),
}

impl Column {
    fn class_and_heading(self) -> (&'static str, &'static str) {
        match self {
            Self::Short(heading) => ("short", heading),
            Self::Wide(heading) => ("wide", heading),
            Self::Figure(heading) => ("figure", heading),
        }
    }
}

pub(crate) fn table<const N: usize>(
    id: Option<&str>,
    columns: [Column; N],
    rows: impl IntoIterator<Item = [Markup; N]>,
) -> Markup {
    let columns = columns.map(Column::class_and_heading);
    html! {
        div.scroll { table id=[id] {
            thead { tr { @for (class, heading) in columns { th.(class) scope="col" { (heading) } } } }
            tbody { @for row in rows { tr {
                @for ((class, heading), cell) in columns.iter().zip(row) {
                    td.(class) data-label=(heading) { (cell) }
                }
            } } }
        } }
    }
}
