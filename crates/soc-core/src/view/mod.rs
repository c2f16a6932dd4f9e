//! Records as several tools show them.

#![deny(clippy::disallowed_methods)]

mod alert;
mod asset;
mod comment;
mod entity;
mod group;
mod incident;
mod intel;
mod process;
mod stage;
mod technique;
mod timeline;
mod value_type;
mod verdict;

pub(crate) use alert::{AlertBrief, AlertRow};
pub(crate) use asset::AssetView;
pub(crate) use comment::CommentView;
pub(crate) use entity::EntityRow;
pub(crate) use group::GroupRow;
pub(crate) use incident::{IncidentBrief, IncidentRow};
pub(crate) use intel::IntelBrief;
pub(crate) use process::{ProcessDetail, ProcessRow};
pub(crate) use stage::Stage;
pub(crate) use technique::NamedTechnique;
pub(crate) use timeline::TimelineRow;
pub(crate) use value_type::ValueType;
pub(crate) use verdict::VerdictView;

/// The first `count` of a list, or fewer.
pub(crate) fn first<T: Clone>(items: &[T], count: usize) -> Vec<T> {
    window(items, 0, count)
}

/// `count` of a list from `offset` on, or fewer.
pub(crate) fn window<T: Clone>(items: &[T], offset: usize, count: usize) -> Vec<T> {
    items.iter().skip(offset).take(count).cloned().collect()
}
