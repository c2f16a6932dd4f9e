//! What Linux says that a process uses.

use std::fs;
use std::time::Duration;

use anyhow::{Context, Result, bail};

#[derive(Clone, Copy)]
pub(super) struct Process(pub(super) u32);

impl Process {
    /// Memory that is the process's own. Mapped index files are the system's cache, not counted.
    pub(super) fn private_mb(self) -> Result<f64> {
        let status = self.read("status")?;
        let line = status.lines().find_map(|line| line.strip_prefix("RssAnon:"));
        let kilobytes: f64 = line.context("no RssAnon")?.trim_end_matches("kB").trim().parse()?;
        Ok(kilobytes * 1024.0 / 1e6)
    }

    pub(super) fn cpu_seconds(self) -> Result<f64> {
        let stat = self.read("stat")?;
        let fields = stat.rsplit(") ").next().unwrap_or_default().split(' ');
        // utime and stime, in hundredths of a second.
        fields.skip(11).take(2).map(|ticks| Ok(ticks.parse::<f64>()? / 100.0)).sum()
    }

    /// After a start, the product checks its index in the background.
    pub(super) fn wait_until_idle(self) -> Result<()> {
        for _ in 0..200 {
            let before = self.cpu_seconds()?;
            std::thread::sleep(Duration::from_millis(300));
            if self.cpu_seconds()? - before < 0.025 {
                return Ok(());
            }
        }
        bail!("a server that gets no calls is still busy after a minute")
    }

    /// Runs `work`, and gives the most private memory that was seen meanwhile.
    pub(super) fn peak_memory_during<T: Send>(
        self,
        work: impl FnOnce() -> Result<T> + Send,
    ) -> Result<(T, f64)> {
        std::thread::scope(|scope| {
            let worker = scope.spawn(work);
            let mut peak = 0f64;
            while !worker.is_finished() {
                peak = peak.max(self.private_mb().unwrap_or_default());
                std::thread::sleep(Duration::from_millis(10));
            }
            Ok((worker.join().ok().context("the measurement panicked")??, peak))
        })
    }

    fn read(self, file: &str) -> Result<String> {
        let text = fs::read_to_string(format!("/proc/{}/{file}", self.0));
        text.context("the benchmark reads memory from /proc, so it needs Linux")
    }
}
