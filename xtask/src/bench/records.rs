//! Made-up intel, incidents and assets to go with the alerts.

use std::io::Write;

use anyhow::Result;
use bench_generator::random::{RngExt, address, domain, hash, host, host_address, user};
use fastrand::Rng;
use serde_json::json;

use super::alerts::{HOSTS, WATCHED};

pub(super) const INCIDENTS: u64 = 2_000;
/// The feed lists every n-th of the addresses, domains and hashes that alerts name.
pub(super) const LISTED_EVERY: u64 = 20;

/// Addresses, domains, URLs and hashes in equal shares, and a few networks of many sizes.
pub(super) fn write_intel(total: u64, out: &mut impl Write) -> Result<()> {
    let mut rng = Rng::with_seed(2);
    for n in 0..total {
        let listed = n / 4 * LISTED_EVERY;
        let (kind, value) = match n % 4 {
            _ if n == 2 => ("ip", WATCHED.into()),
            0 => ("ip", address(listed)),
            1 => ("domain", domain(listed)),
            2 if n % 1_000 == 2 => ("cidr", format!("{}/{}", address(listed), 16 + rng.u64(..13))),
            2 => ("url", format!("http://{}/{}/{n}.exe", domain(listed / 2), rng.word())),
            _ => ("hash", hash(listed)),
        };
        writeln!(
            out,
            r#"{{"type":"{kind}","value":"{value}","classification":"malicious","category":"{}","confidence":"HIGH","first_seen":"2025-02-{:02}","references":["https://intel.example/{n}"]}}"#,
            rng.pick(&["botnet_cc", "phishing", "payload_delivery", "scanner"]),
            1 + rng.u64(..28),
        )?;
    }
    Ok(())
}

/// Every fourth incident is open, and each has twenty alerts.
pub(super) fn write_incidents(alert_ids: &[String], out: &mut impl Write) -> Result<()> {
    let mut rng = Rng::with_seed(3);
    for n in 0..INCIDENTS {
        let incident = json!({
            "id": format!("INC-{n}"),
            "title": format!("Campaign {}", rng.word()),
            "severity": rng.pick(&["LOW", "MEDIUM", "HIGH", "CRITICAL"]),
            "status": if n % 4 == 0 { "open" } else { "closed" },
            "created": format!("2025-03-{:02}T09:00:00Z", 1 + n % 30),
            "assigned_to": user(n % 12),
            "related_alerts": Vec::from_iter(alert_ids.iter().cycle().skip(n as usize).take(20)),
        });
        writeln!(out, "{incident}")?;
    }
    Ok(())
}

pub(super) fn write_assets(out: &mut impl Write) -> Result<()> {
    let mut rng = Rng::with_seed(4);
    writeln!(out, "hostname,ip,owner,criticality")?;
    for n in 0..HOSTS {
        let criticality = rng.pick(&["low", "low", "medium", "high", "critical"]);
        writeln!(out, "{},{},{},{criticality}", host(n), host_address(n), user(n))?;
    }
    Ok(())
}
