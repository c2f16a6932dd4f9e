//! A month of made-up Suricata and Wazuh alerts, and the counts that the answers must show.

use std::collections::{HashMap, HashSet};
use std::io::Write;

use anyhow::Result;
use bench_generator::random::{RngExt, address, domain, hash, host, host_address, user};
use fastrand::Rng;

pub(super) const HOSTS: u64 = 5_000;
const USERS: u64 = 8_000;
const RULES: u64 = 2_000;
/// How many external addresses, domains and hashes alerts draw from. The feeds list every twentieth.
const EXTERNAL_VALUES: u64 = 400_000;
/// Every n-th Wazuh alert runs the rare program.
const RARE_EVERY: u64 = 20_000;
pub(super) const RARE: &str = "mimikatz";
/// The peer of one Suricata alert in a thousand.
pub(super) const WATCHED: &str = "203.0.113.77";

const PROGRAMS: [&str; 8] =
    ["powershell", "powershell", "cmd", "rundll32", "wscript", "certutil", "schtasks", "msiexec"];
const AGENTS: [&str; 4] = [
    "Mozilla/5.0 (Windows NT 10.0; Win64; x64) AppleWebKit/537.36 Chrome",
    "Mozilla/5.0 (X11; Linux x86_64) Gecko/20100101 Firefox",
    "python-requests",
    "curl",
];

#[derive(Default)]
pub(super) struct Counts {
    pub(super) alerts: u64,
    pub(super) suricata: u64,
    pub(super) rare: u64,
    pub(super) powershell: u64,
    pub(super) failed_passwords: u64,
    pub(super) watched: u64,
    /// Alerts that run PowerShell on host 0 with severity MEDIUM or worse.
    pub(super) filtered: u64,
    pub(super) by_host: HashMap<u64, u64>,
    pub(super) by_src_ip: HashMap<String, u64>,
    pub(super) suricata_groups: HashSet<(u64, String)>,
    pub(super) wazuh_groups: HashSet<(u64, u64)>,
    /// The ids of a few Wazuh alerts from all through the month.
    pub(super) ids: Vec<String>,
}

/// Writes three Suricata alerts to every two of Wazuh, a line each.
pub(super) fn write(total: u64, eve: &mut impl Write, wazuh: &mut impl Write) -> Result<Counts> {
    let (mut rng, mut counts) = (Rng::with_seed(1), Counts::default());
    for n in 0..total {
        let second = n * 30 * 86_400 / total;
        let (day, hour, minute) = (1 + second / 86_400, second / 3_600 % 24, second / 60 % 60);
        let time = format!("2025-03-{day:02}T{hour:02}:{minute:02}:{:02}", second % 60);
        if n % 5 < 3 {
            writeln!(eve, "{}", suricata(&mut rng, &time, &mut counts))?;
        } else {
            let id = format!("{}.{}", 1_740_787_200 + second, n * 731);
            counts.ids.extend((n % 500 == 3).then(|| id.clone()));
            writeln!(wazuh, "{}", self::wazuh(&mut rng, &time, &id, &mut counts))?;
        }
        counts.alerts += 1;
    }
    Ok(counts)
}

fn suricata(rng: &mut Rng, time: &str, counts: &mut Counts) -> String {
    let rule = rng.skewed(RULES);
    let mut rule_rng = Rng::with_seed(rule);
    let class = rule_rng.pick(&["MALWARE", "SCAN", "POLICY", "INFO", "EXPLOIT", "HUNTING"]);
    let what = rule_rng.pick(&["CnC Checkin", "Inbound Probe", "Outbound Request", "User-Agent"]);
    let title = format!("ET {class} {} {what} M{rule}", rule_rng.word());
    let severity = if rule % 16 == 15 { 1 } else { 2 + rule % 2 };
    let category =
        rule_rng.pick(&["Misc activity", "Potentially Bad Traffic", "Attempted Information Leak"]);

    let is_watched = counts.suricata.is_multiple_of(1_000);
    let outside = if is_watched { WATCHED.into() } else { address(rng.skewed(EXTERNAL_VALUES)) };
    let inside = host_address(rng.skewed(HOSTS));
    let (src, dest) = if rule.is_multiple_of(3) { (outside, inside) } else { (inside, outside) };
    let name = domain(rng.skewed(EXTERNAL_VALUES));
    let (port, detail) = match rule % 4 {
        0 | 1 => {
            let url = format!("/{}/{}.php?id={:x}", rng.word(), rng.word(), rng.u64(..) >> 24);
            let agent = format!("{}/{}.0", rng.pick(&AGENTS), 100 + rng.skewed(30));
            let http = format!(
                r#""app_proto":"http","http":{{"hostname":"{name}","url":"{url}","http_user_agent":"{agent}","http_method":"GET","protocol":"HTTP/1.1","status":200,"length":{}}}"#,
                rng.skewed(90_000)
            );
            (80, http)
        }
        2 => (443, format!(r#""app_proto":"tls","tls":{{"sni":"{name}","version":"TLS 1.3"}}"#)),
        _ => (rng.skewed(60_000), r#""app_proto":"failed""#.into()),
    };
    counts.suricata += 1;
    counts.watched += u64::from(is_watched);
    *counts.by_src_ip.entry(src.clone()).or_default() += 1;
    counts.suricata_groups.insert((rule, src.clone()));
    format!(
        r#"{{"timestamp":"{time}.{:06}+0000","flow_id":{},"in_iface":"eth1","event_type":"alert","src_ip":"{src}","src_port":{},"dest_ip":"{dest}","dest_port":{port},"proto":"TCP","alert":{{"action":"allowed","gid":1,"signature_id":{},"rev":3,"signature":"{title}","category":"{category}","severity":{severity}}},{detail},"flow":{{"pkts_toserver":{},"pkts_toclient":{},"bytes_toserver":{},"bytes_toclient":{},"start":"{time}.{:06}+0000"}}}}"#,
        rng.u64(..1_000_000),
        rng.u64(..) >> 13,
        1_024 + rng.u64(..64_000),
        2_000_000 + rule,
        rng.skewed(200),
        rng.skewed(400),
        rng.skewed(100_000),
        rng.skewed(900_000),
        rng.u64(..1_000_000),
    )
}

fn wazuh(rng: &mut Rng, time: &str, id: &str, counts: &mut Counts) -> String {
    let (rule, agent) = (rng.skewed(RULES), rng.skewed(HOSTS));
    let mut rule_rng = Rng::with_seed(!rule);
    let level = match rule {
        _ if rule % 200 == 199 => 15,
        _ if rule % 25 == 24 => 12,
        _ => 3 + rule % 8,
    };
    let technique = format!("T{}.00{}", 1_001 + rule_rng.u64(..200), 1 + rule_rng.u64(..4));
    let (machine, account) = (host(agent), user(rng.skewed(USERS)));
    let is_rare = (counts.alerts - counts.suricata).is_multiple_of(RARE_EVERY);
    let (what, detail) = match rule % 3 {
        kind if kind == 0 || is_rare => {
            let program = if is_rare { RARE } else { rng.pick(&PROGRAMS) };
            counts.rare += u64::from(is_rare);
            counts.powershell += u64::from(program == "powershell");
            counts.filtered += u64::from(program == "powershell" && agent == 0 && level >= 7);
            let command = format!(
                r"{program}.exe -f C:\\Users\\{account}\\AppData\\Local\\Temp\\{}{:x}.tmp /{} {}",
                rng.word(),
                rng.u64(..1 << 24),
                rng.word(),
                rng.u64(..100_000),
            );
            let event = format!(
                r#""location":"EventChannel","data":{{"win":{{"system":{{"eventID":"1","computer":"{machine}.corp.example","eventRecordID":"{}"}},"eventdata":{{"image":"C:\\Windows\\System32\\{program}.exe","commandLine":"{command}","processId":"{}","subjectUserName":"{account}","hashes":"SHA256={}"}}}}}}"#,
                rng.u64(..90_000_000),
                rng.u64(..30_000),
                hash(rng.skewed(EXTERNAL_VALUES)),
            );
            ("Suspicious process", event)
        }
        1 => {
            let (from, port) = (address(rng.skewed(EXTERNAL_VALUES)), 1_024 + rng.u64(..64_000));
            counts.failed_passwords += 1;
            *counts.by_src_ip.entry(from.clone()).or_default() += 1;
            let event = format!(
                r#""location":"/var/log/auth.log","full_log":"{time} {machine} sshd[{}]: Failed password for {account} from {from} port {port} ssh2","data":{{"srcip":"{from}","srcport":"{port}","dstuser":"{account}"}}"#,
                rng.u64(..60_000),
            );
            ("Authentication failure", event)
        }
        _ => {
            let path = format!("/opt/{}/{}.conf", rng.word(), rng.word());
            let event = format!(
                r#""location":"syscheck","full_log":"File '{path}' modified","syscheck":{{"path":"{path}","event":"modified","size_after":"{}","sha256_after":"{}"}}"#,
                rng.skewed(900_000),
                hash(rng.u64(..EXTERNAL_VALUES)),
            );
            ("Integrity checksum changed", event)
        }
    };
    *counts.by_host.entry(agent).or_default() += 1;
    let (title, what) = if is_rare { (RULES, "Credential dumping") } else { (rule, what) };
    counts.wazuh_groups.insert((title, agent));
    format!(
        r#"{{"timestamp":"{time}.{:03}+0000","rule":{{"level":{level},"description":"{what}: {} ({title})","id":"{}","mitre":{{"id":["{technique}"]}},"firedtimes":{},"mail":false,"groups":["local"]}},"agent":{{"id":"{:04}","name":"{machine}","ip":"{}"}},"manager":{{"name":"wazuh-manager"}},"id":"{id}",{detail}}}"#,
        rng.u64(..1_000),
        Rng::with_seed(title).word(),
        100_000 + title,
        1 + rng.skewed(5_000),
        agent + 1,
        host_address(agent),
    )
}
