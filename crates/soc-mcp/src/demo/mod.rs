//! The synthetic SOC of `--demo`, built into the binary.

mod clock;
mod records;

pub(crate) use self::clock::{fixed_end, recent_end};
pub(crate) use self::records::store;
use crate::config::Config;

/// What `check smoke` expects of the demo.
pub(crate) const SMOKE_CASES: &str = include_str!("../../../../data/smoke.json");

/// Adds the demo's tools to a configuration.
pub(crate) fn configure(config: &mut Config) -> anyhow::Result<()> {
    let demo = Config::parse(include_str!("../../../../data/demo.toml"))?;
    config.prompts = config.prompts.or(demo.prompts);
    config.scan = config.scan.take().or(demo.scan);
    config.response = config.response.take().or(demo.response);
    config.verdicts = config.verdicts.take().or(demo.verdicts);
    for mut lookup in demo.lookups {
        lookup.bundled = Some(include_bytes!("../../../../data/tanks.csv"));
        config.lookups.push(lookup);
    }
    Ok(())
}
