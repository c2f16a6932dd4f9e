//! The parts that answers are made of: escaped text, coverage, and the size limit.

mod budget;
mod coverage;
mod reach;
mod remark;
mod render;
mod sources;
mod warning;

pub(crate) use budget::{MAX_ANSWER_BYTES, fit, fit_within, fits, size};
pub(crate) use coverage::Coverage;
pub(crate) use render::{
    FieldPart, FieldValues, Flag, Flagger, Notice, Renderer, Shown, embedded_bytes, flags_if,
};
pub(crate) use sources::Sources;
pub(crate) use warning::WarningCode;
