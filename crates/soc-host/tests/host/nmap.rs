//! Running nmap and reading its report, with a script in its place.

use std::fs;
use std::path::PathBuf;
use std::process::Command;
use std::sync::{Arc, Mutex};
use std::time::{Duration, SystemTime};

use serde_json::{Value, json};
use soc_core::port::{Caller, Context, Control};
use soc_core::scan::{ScanFailure, ScanPolicy};
use soc_core::{Reply, Service};
use soc_host::audit::{Access, AuditSettings};
use soc_host::nmap::{Nmap, parse_report};
use tempfile::TempDir;

use crate::stand_in::{eventually, fixture, program};

/// Starts a child, says so, and ends by itself if nothing stops it.
const SLOW_SCRIPT: &str = r#"sleep 25 & echo $$ $! >"$0.new"; mv "$0.new" "$0.pids"; wait"#;

struct FakeNmap {
    folder: TempDir,
    nmap: PathBuf,
}

/// Cancels the call once the file exists.
struct CancelOn(PathBuf, Arc<Mutex<Vec<Option<f64>>>>);

impl Control for CancelOn {
    fn should_stop(&self) -> bool {
        self.0.exists()
    }

    fn elapsed(&self) -> Duration {
        Duration::ZERO
    }

    fn progress(&self, _: f64, total: Option<f64>, _: &'static str) {
        self.1.lock().unwrap().push(total);
    }
}

impl FakeNmap {
    fn new(script: &str) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let script = format!("report='{}'\n{script}", fixture("ports.xml").display());
        Self { nmap: program(folder.path(), &script), folder }
    }

    /// Each scan has a service of its own, as another process would.
    fn scan_in(&self, cx: &Context, seconds: u64) -> Value {
        let settings =
            json!({"networks": ["10.10.10.0/24"], "nmap": self.nmap, "timeout_seconds": seconds});
        let policy = ScanPolicy::new(serde_json::from_value(settings).unwrap()).unwrap();
        let nmap = Nmap::new(self.folder.path(), Access::new(&AuditSettings::default()).unwrap());
        let service = Service::builder().scans(policy, Arc::new(nmap)).build().unwrap();
        match service.call("scan_common_ports", &json!({"target": "10.10.10.5"}), cx).into_reply() {
            Reply::Answer(answer) => answer.value()["open_ports"].clone(),
            Reply::Refusal(refusal) => refusal.guard().name().into(),
            Reply::UnknownTool => panic!("no such tool"),
        }
    }

    fn scan(&self) -> Value {
        self.scan_in(&context(), 120)
    }

    fn side_file(&self, extension: &str) -> PathBuf {
        self.nmap.with_extension(extension)
    }
}

fn context() -> Context {
    Context::new(Caller::local("tester"), "call", SystemTime::now().into())
}

/// The process's state as `ps` has it; empty once it has been reaped.
fn state_of(pid: &str) -> String {
    let stat = fs::read_to_string(format!("/proc/{pid}/stat")).ok();
    let from_proc = stat.and_then(|stat| Some(stat.rsplit(") ").next()?.get(..1)?.to_owned()));
    if cfg!(target_os = "linux") {
        return from_proc.unwrap_or_default();
    }
    let ps = Command::new("ps").args(["-o", "state=", "-p", pid]).output().unwrap();
    String::from_utf8(ps.stdout).unwrap().trim().to_owned()
}

#[test]
fn nmap_gets_its_arguments_and_no_environment() {
    let fake = FakeNmap::new(r#"printf '%s|' "$@" >"$0.args"; export -p >"$0.env"; cat "$report""#);
    assert_eq!(
        fake.scan(),
        json!([{"port": 22, "protocol": "tcp"}, {"port": 445, "protocol": "tcp"}])
    );
    let arguments = fs::read_to_string(fake.side_file("args")).unwrap();
    assert!(arguments.starts_with("-sT|-n|-Pn|") && arguments.ends_with("|-oX|-|10.10.10.5|"));
    let environment = fs::read_to_string(fake.side_file("env")).unwrap();
    assert!(!environment.contains(" PATH="), "it inherited the environment");
}

#[test]
fn each_way_to_fail_is_told_apart() {
    assert_eq!(FakeNmap::new(r#"cat "$report"; exit 1"#).scan(), "scanner_failed");
    assert_eq!(FakeNmap::new(r#"cat "$report"; kill -9 $$"#).scan(), "scanner_failed");
    assert_eq!(FakeNmap::new(r#"head -n 14 "$report""#).scan(), "report_cut_off");
    assert_eq!(FakeNmap::new("head -c 20000000 /dev/zero").scan(), "report_size");
    assert_eq!(
        FakeNmap::new(r#"sed 's/<host>/<host timedout="true">/' "$report""#).scan(),
        "host_timeout"
    );
    let missing = FakeNmap::new("");
    fs::remove_file(&missing.nmap).unwrap();
    assert_eq!(missing.scan(), "scanner_missing");
}

#[test]
fn a_scan_ends_at_its_time_limit() {
    assert_eq!(
        FakeNmap::new(r#"sleep 10; cat "$report""#).scan_in(&context(), 1),
        "scan_time_limit"
    );
}

#[test]
fn a_cancelled_scan_leaves_no_process() {
    let (fake, progress) = (FakeNmap::new(SLOW_SCRIPT), Arc::default());
    let cx = context().with_control(CancelOn(fake.side_file("pids"), Arc::clone(&progress)));
    assert_eq!(fake.scan_in(&cx, 120), "scan_time_limit");
    let pids = fs::read_to_string(fake.side_file("pids")).unwrap();
    let (nmap, child) = pids.trim().split_once(' ').unwrap();
    assert_eq!(state_of(nmap), "");
    assert!(eventually(|| matches!(state_of(child).as_str(), "" | "Z")), "its child lives on");
    assert_eq!(progress.lock().unwrap().first(), Some(&Some(120.0)));
}

#[test]
fn processes_that_share_a_state_folder_take_turns() {
    let fake = FakeNmap::new(&format!(
        r#"if [ -e "$0.pids" ]; then cat "$report"; else {SLOW_SCRIPT}; fi"#
    ));
    std::thread::scope(|threads| {
        let cx = context().with_control(CancelOn(fake.side_file("stop"), Arc::default()));
        let (fake, running) = (&fake, || fake.side_file("pids").exists());
        threads.spawn(move || fake.scan_in(&cx, 120));
        let second = eventually(running).then(|| fake.scan());
        fs::write(fake.side_file("stop"), "").unwrap();
        assert_eq!(second.unwrap(), "one_scan");
    });
    assert!(fake.scan().is_array());
}

#[test]
fn a_report_is_read_whole_or_not_at_all() {
    let xml = fs::read_to_string(fixture("ports.xml")).unwrap();
    let report = parse_report(xml.as_bytes()).unwrap();
    assert_eq!((report.hosts.len(), report.addresses_tried), (1, Some(1)));
    assert_eq!(report.hosts[0].mac, Some("02:00:00:00:00:05".into()));
    for end in 0..xml.trim_end().len() {
        assert_eq!(parse_report(&xml.as_bytes()[..end]), Err(ScanFailure::Unreadable), "at {end}");
    }
    let entity = xml
        .replace("nmaprun>\n<?", "nmaprun [<!ENTITY a \"10.10.10.5\">]>\n<?")
        .replace("addr=\"10.10.10.5\"", "addr=\"&a;\"");
    for broken in
        [xml.repeat(2), xml.replace("\"445\"", "\"70000\""), xml.replace("nmaprun", "html"), entity]
    {
        assert_eq!(parse_report(broken.as_bytes()), Err(ScanFailure::Unreadable), "{broken}");
    }
    assert_eq!(
        parse_report(xml.replace("success", "error").as_bytes()),
        Err(ScanFailure::Failed(Some(0)))
    );
}
