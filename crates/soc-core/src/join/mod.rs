//! How records of different kinds bear on each other.

mod alias;
mod cases;
mod everyday;
mod hunt;
mod inventory;
mod related;
pub(crate) mod thing;
mod verdict;

pub(crate) use alias::{
    host_spellings, likely_same_host, likely_same_user, named_like, short_name, user_spellings,
};
pub(crate) use cases::{by_urgency, holds_alert, names_entity, says_one_of, with_alerts_among};
pub(crate) use everyday::everyday_keys;
pub(crate) use hunt::{Sighting, sightings_worst_first};
pub(crate) use inventory::{AssetMatch, Inventory, MatchedBy, asset_named};
pub(crate) use related::{Link, MOST_ENTITIES, Related};
pub(crate) use verdict::{Match, Standing, Verdict, judge_all};
