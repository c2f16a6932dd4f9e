//! Logs that grow and rotate, and what the server must still have of them.

use std::fs::{self, File};
use std::io::Write;
use std::path::PathBuf;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use jiff::Timestamp;
use mcp_check::wire::Client;
use serde_json::{Value, json};

use super::{LAG, Running, SECOND, callers};
use crate::bench::dataset::{Dataset, SURICATA};
use crate::bench::report::{Report, show};

const TICK: Duration = Duration::from_millis(200);
const LINES_A_TICK: usize = 20;
/// How often a log rotates within its retention.
const ROTATIONS: u32 = 3;
/// They outlast the retention, so it is never their deletion that takes a record away.
const KEPT_FILES: u32 = 3 * ROTATIONS;

/// The two ways of logrotate.
#[derive(Clone, Copy)]
enum Rotation {
    Rename,
    CopyAndTruncate,
}

pub(super) struct Log {
    kind: &'static str,
    path: PathBuf,
    rotation: Rotation,
    retention: Duration,
    written: Mutex<Written>,
}

#[derive(Default)]
struct Written {
    /// The time that the lines of each tick bear.
    ticks: Vec<Timestamp>,
    rotations: u32,
    /// How many of the lines the last check found gone.
    expired: usize,
}

impl Written {
    fn lines_before(&self, time: Timestamp) -> usize {
        self.ticks.partition_point(|tick| *tick < time) * LINES_A_TICK
    }
}

impl Log {
    /// One of alerts and one of events. Each starts with a line that has long expired.
    pub(super) fn both(dataset: &Dataset, retention: Duration) -> Result<[Self; 2]> {
        let old = dataset.lines(SURICATA)?.next().context("no alerts")??;
        let log = |kind, rotation| {
            let name = format!("live/{kind}.json");
            writeln!(dataset.create(&name)?, "{old}")?;
            let (path, written) = (dataset.path(&name), Mutex::default());
            anyhow::Ok(Self { kind, path, rotation, retention, written })
        };
        Ok([log("alerts", Rotation::Rename)?, log("events", Rotation::CopyAndTruncate)?])
    }

    pub(super) fn source(&self) -> String {
        let (kind, seconds) = (self.kind, self.retention.as_secs());
        format!(
            "[[source]]\npath = 'live/{kind}.json'\nname = 'live-{kind}'\nkind = '{kind}'\nretention = '{seconds}s'\n"
        )
    }

    fn written(&self) -> MutexGuard<'_, Written> {
        self.written.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Appends the dataset's own lines again and again, with the time of day.
    pub(super) fn write(&self, dataset: &Dataset, running: &Running) -> Result<()> {
        let (mut lines, mut rotated) = (dataset.lines(SURICATA)?, Instant::now());
        let mut next_line = || match lines.next() {
            Some(line) => line,
            None => {
                lines = dataset.lines(SURICATA)?;
                lines.next().context("no alerts")?
            }
        };
        let tick = || {
            if rotated.elapsed() >= self.retention / ROTATIONS {
                self.rotate()?;
                rotated = Instant::now();
            }
            let (now, mut text) = (now()?, String::new());
            for _ in 0..LINES_A_TICK {
                let mut alert: Value = serde_json::from_str(&next_line()?)?;
                for pointer in ["/timestamp", "/flow/start"] {
                    *alert.pointer_mut(pointer).context("no time")? = now.to_string().into();
                }
                text += &format!("{alert}\n");
            }
            File::options().append(true).open(&self.path)?.write_all(text.as_bytes())?;
            self.written().ticks.push(now);
            Ok(())
        };
        running.repeat(TICK, tick).map(drop)
    }

    fn rotate(&self) -> Result<()> {
        let numbered = |number: u32| self.path.with_extension(format!("json.{number}"));
        for number in (1..KEPT_FILES).rev().filter(|number| numbered(*number).exists()) {
            fs::rename(numbered(number), numbered(number + 1))?;
        }
        match self.rotation {
            Rotation::Rename => fs::rename(&self.path, numbered(1))?,
            Rotation::CopyAndTruncate => fs::copy(&self.path, numbered(1)).map(drop)?,
        }
        File::create(&self.path)?;
        self.written().rotations += 1;
        Ok(())
    }

    /// Requires each line within the retention exactly once, and none from long before it.
    pub(super) fn check(&self, client: &mut Client) -> Result<()> {
        let (kind, began) = (self.kind, now()?);
        let (since, until) = (began - self.retention + SECOND, began - LAG);
        let kept = self.count(client, Some(since), until)?;
        // Lines may expire during a slow call.
        let surely_since = (now()? - self.retention).clamp(since, until);
        // The product moves its cutoff in steps of a hundredth of the retention.
        let cutoff = began - self.retention - self.retention / 100 - LAG;
        let overdue = self.count(client, None, cutoff)?;
        let mut written = self.written();
        let [least, expected] = [surely_since, since]
            .map(|it| (written.lines_before(until) - written.lines_before(it)) as u64);
        ensure!(
            (least..=expected).contains(&kept),
            "{expected} {kind} were written from {since} to {until}, and at {began} {kept} are served"
        );
        ensure!(overdue == 0, "{overdue} {kind} from before {cutoff} are served at {began}");
        written.expired = written.lines_before(cutoff);
        Ok(())
    }

    /// An answer that reaches past the retention is rightly incomplete.
    fn count(
        &self,
        client: &mut Client,
        since: Option<Timestamp>,
        until: Timestamp,
    ) -> Result<u64> {
        let (since, until) = (since.map(|it| it.to_string()), until.to_string());
        let filters =
            json!({"source": format!("live-{}", self.kind), "since": since, "until": until});
        let answer = client.call_tool(&format!("count_{}", self.kind), filters)?.body();
        callers::require_current(&answer)?;
        answer.get("total").and_then(Value::as_u64).with_context(|| format!("no count: {answer}"))
    }

    pub(super) fn show(&self, report: &mut Report) {
        let written = self.written();
        show(&format!("{} appended", self.kind), (written.ticks.len() * LINES_A_TICK) as f64, "");
        report.at_least("  expired, and gone", written.expired as f64, 1.0, "");
        report.at_least("  rotations of their log", written.rotations.into(), 1.0, "");
    }
}

/// To the microsecond, as the product keeps times.
fn now() -> Result<Timestamp> {
    Ok(Timestamp::from_microsecond(Timestamp::now().as_microsecond())?)
}
