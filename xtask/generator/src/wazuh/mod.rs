//! Twenty days of alerts as a Wazuh manager writes them: 120 rules of six sorts, on 300 agents.

mod template;

use fastrand::Rng;

pub use self::template::template;
use crate::random::{RngExt, address, hash, host, host_address, user};

/// The alerts start on 1 March 2025.
pub const DAYS: u64 = 20;
const RULES: u64 = 120;
const AGENTS: u64 = 300;
const USERS: u64 = 500;
const EXTERNAL_VALUES: u64 = 50_000;
/// One alert in so many runs `mimikatz`.
const RARE_EVERY: u64 = 5_003;

/// One alert, and what a question may count it by.
pub struct Alert {
    /// The day of the month.
    pub day: u64,
    /// The number of its rule, which decides its title.
    pub rule: u64,
    /// The number of its agent, as [`host`] takes it.
    pub agent: u64,
    /// The document, on one line.
    pub json: String,
}

/// So many alerts, oldest first.
pub fn alerts(total: u64) -> impl Iterator<Item = Alert> {
    let mut rng = Rng::with_seed(1);
    (0..total).map(move |n| alert(&mut rng, n, n * DAYS * 86_400 / total))
}

fn alert(rng: &mut Rng, n: u64, second: u64) -> Alert {
    let (day, hour, minute) = (1 + second / 86_400, second / 3_600 % 24, second / 60 % 60);
    let clock = format!("{hour:02}:{minute:02}:{:02}", second % 60);
    let time = format!("2025-03-{day:02}T{clock}.{:03}", rng.u64(..1_000));
    let is_rare = n % RARE_EVERY == 7;
    let (rule, agent) = (if is_rare { RULES + 3 } else { rng.skewed(RULES) }, rng.skewed(AGENTS));
    let (machine, account) = (host(agent), user(rng.skewed(USERS)));
    let from = address(rng.skewed(EXTERNAL_VALUES));
    let (pid, port) = (rng.u64(..60_000), 1_024 + rng.u64(..64_000));
    let syslog = |program: &str, text: String| {
        format!(
            r#""predecoder":{{"program_name":"{program}","timestamp":"Mar {day:2} {clock}","hostname":"{machine}"}},"decoder":{{"parent":"{program}","name":"{program}"}},"location":"/var/log/auth.log","full_log":"Mar {day:2} {clock} {machine} {program}[{pid}]: {text}""#
        )
    };
    let windows = |provider: &str, channel: &str, id: u32, data: String| {
        format!(
            r#""decoder":{{"name":"windows_eventchannel"}},"location":"EventChannel","data":{{"win":{{"system":{{"providerName":"Microsoft-Windows-{provider}","eventID":"{id}","level":"4","systemTime":"{time}0000Z","eventRecordID":"{n}","processID":"{port}","channel":"{channel}","computer":"{machine}.corp.example","severityValue":"INFORMATION"}},"eventdata":{{{data}}}}}}}"#
        )
    };
    let (what, group, detail) = match rule % 6 {
        0 => {
            let line =
                syslog("sshd", format!("Failed password for {account} from {from} port {port}"));
            let data = format!(r#""srcip":"{from}","srcport":"{port}","dstuser":"{account}""#);
            ("sshd: authentication failed", "sshd", format!(r#"{line},"data":{{{data}}}"#))
        }
        1 => {
            // Only the first holds the phrase `authentication fail`, and both hold its words.
            let text = rng.pick(&["authentication failure;", "authentication token failed;"]);
            let line = syslog("pam", format!("pam_unix(su:auth): {text} user={account}"));
            let data = format!(r#""dstuser":"{account}","uid":"0","tty":"pts/{}""#, pid % 4);
            ("PAM: login refused", "pam", format!(r#"{line},"data":{{{data}}}"#))
        }
        2 => {
            let data = format!(
                r#""targetUserName":"{account}","targetDomainName":"CORP","logonType":"3","status":"0xc000006d","authenticationPackageName":"NTLM","ipAddress":"{}","ipPort":"{port}""#,
                host_address(rng.skewed(AGENTS)),
            );
            ("Logon refused", "windows", windows("Security-Auditing", "Security", 4625, data))
        }
        3 => {
            let usual = rng.pick(&["powershell", "cmd", "rundll32", "certutil", "schtasks"]);
            let program = if is_rare { "mimikatz" } else { usual };
            let data = format!(
                r#""image":"C:\\\\Windows\\\\System32\\\\{program}.exe","commandLine":"{program}.exe -f C:\\\\Users\\\\{account}\\\\{}.tmp","processId":"{pid}","user":"CORP\\\\{account}","integrityLevel":"Medium","hashes":"SHA256={}","parentImage":"C:\\\\Windows\\\\explorer.exe""#,
                rng.word(),
                hash(rng.skewed(EXTERNAL_VALUES)),
            );
            let channel = "Microsoft-Windows-Sysmon/Operational";
            ("Suspicious process", "sysmon", windows("Sysmon", channel, 1, data))
        }
        4 => {
            let path = format!("/opt/{}/main.conf", rng.word());
            let event = format!(
                r#""decoder":{{"name":"syscheck_integrity_changed"}},"location":"syscheck","full_log":"File '{path}' modified","syscheck":{{"path":"{path}","mode":"scheduled","event":"modified","size_after":"{pid}","uname_after":"root","mtime_after":"2025-03-{day:02}T{clock}","sha256_after":"{}"}}"#,
                hash(rng.u64(..EXTERNAL_VALUES)),
            );
            ("Integrity checksum changed", "syscheck", event)
        }
        _ => {
            let url = format!("/{}.php", rng.word());
            let event = format!(
                r#""decoder":{{"name":"web-accesslog"}},"location":"/var/log/nginx/access.log","full_log":"{from} - - \"GET {url} HTTP/1.1\" 404 {pid}","data":{{"protocol":"GET","srcip":"{from}","id":"404","url":"{url}"}}"#
            );
            ("Web server error", "web", event)
        }
    };
    let level = match rule {
        _ if is_rare => 15,
        _ if rule % 25 == 24 => 12,
        _ => 3 + rule % 8,
    };
    let json = format!(
        r#"{{"timestamp":"{time}+0000","@timestamp":"{time}Z","rule":{{"level":{level},"description":"{what} ({})","id":"{}","mitre":{{"id":["T{}"],"tactic":["Credential Access"]}},"firedtimes":{},"mail":false,"groups":["local","{group}"],"pci_dss":["10.2.4","10.2.5"]}},"agent":{{"id":"{:03}","name":"{machine}","ip":"{}"}},"manager":{{"name":"wazuh-manager"}},"id":"{}.{}","input":{{"type":"log"}},{detail}}}"#,
        Rng::with_seed(rule).word(),
        100_000 + rule,
        1_001 + rule % 40,
        1 + rng.skewed(5_000),
        agent + 1,
        host_address(agent),
        1_740_787_200 + second,
        n * 731,
    );
    Alert { day, rule, agent, json }
}
