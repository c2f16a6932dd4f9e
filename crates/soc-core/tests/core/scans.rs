//! The scan tools, over a scanner that sends nothing.

mod reports;
mod scope;

use std::sync::{Arc, Mutex, OnceLock, Weak};

use serde_json::{Value, json};
use soc_core::port::Context;
use soc_core::scan::{
    AuthorizedHost, AuthorizedRange, HostReport, PortReport, ScanFailure, ScanPolicy, ScanReport,
    Scanner,
};
use soc_core::{Reply, Service, ServiceBuilder};

use crate::support::{Soc, Trail};

const PORTS: &str = "scan_common_ports";
const DISCOVER: &str = "discover_hosts";
const HOST: &str = "10.10.10.5";

type Scanned = Result<ScanReport, ScanFailure>;

struct FakeScanner {
    commands: Mutex<Vec<Vec<String>>>,
    reply: Box<dyn Fn() -> Scanned + Send + Sync>,
}

impl FakeScanner {
    fn new(reply: impl Fn() -> Scanned + Send + Sync + 'static) -> Arc<Self> {
        Arc::new(Self { commands: Mutex::default(), reply: Box::new(reply) })
    }

    fn finding(hosts: Vec<HostReport>) -> Arc<Self> {
        Self::new(move || Ok(report(hosts.clone(), None, 1)))
    }

    fn runs(&self) -> Vec<String> {
        self.commands.lock().unwrap().iter().map(|argv| argv.join(" ")).collect()
    }
}

impl Scanner for FakeScanner {
    fn discover(&self, _: &Context, range: &AuthorizedRange) -> Scanned {
        self.commands.lock().unwrap().push(range.command().argv().to_vec());
        (self.reply)()
    }

    fn scan_ports(&self, _: &Context, host: &AuthorizedHost) -> Scanned {
        self.commands.lock().unwrap().push(host.command().argv().to_vec());
        (self.reply)()
    }
}

fn report(hosts: Vec<HostReport>, tried: Option<u64>, up: u64) -> ScanReport {
    let mut report = ScanReport::default();
    (report.hosts, report.addresses_tried, report.hosts_up) = (hosts, tried, Some(up));
    report
}

fn host(address: &str, open: &[u16]) -> HostReport {
    let mut host = HostReport::up(address.parse().unwrap());
    host.ports = Some(open.iter().copied().map(PortReport::open).collect());
    host
}

fn policy(settings: Value) -> Result<ScanPolicy, String> {
    ScanPolicy::new(serde_json::from_value(settings).unwrap()).map_err(|error| error.to_string())
}

fn scoped(fake: &Arc<FakeScanner>) -> ServiceBuilder {
    let settings = json!({
        "networks": ["10.10.10.0/24", "10.10.11.0/24", "172.16.0.0/16"],
        "exclude": ["10.10.10.1", "10.10.10.128/25"],
    });
    Service::builder().scans(policy(settings).unwrap(), fake.clone())
}

fn target_of(target: &str) -> Value {
    json!({ "target": target })
}

#[test]
fn a_second_scan_is_refused_while_one_runs() {
    static SOC: OnceLock<Weak<Soc>> = OnceLock::new();
    static SECOND: Mutex<Option<Reply>> = Mutex::new(None);
    let soc = Arc::new(Soc::build(scoped(&FakeScanner::new(|| {
        if let Ok(mut second) = SECOND.try_lock() {
            *second = Some(
                SOC.get().unwrap().upgrade().unwrap().call(PORTS, &target_of(HOST)).into_reply(),
            );
        }
        Ok(report(Vec::new(), Some(1), 1))
    }))));
    SOC.set(Arc::downgrade(&soc)).unwrap();
    soc.answer(DISCOVER, target_of(HOST));
    let Some(Reply::Refusal(second)) = SECOND.lock().unwrap().take() else { panic!("it ran") };
    assert_eq!(second.guard().name(), "one_scan");
    soc.answer(PORTS, target_of(HOST));
}

#[test]
fn checks_and_runs_are_audited() {
    let (fake, trail) =
        (FakeScanner::new(|| Err(ScanFailure::Failed(Some(3)))), Arc::new(Trail::default()));
    let soc = Soc::build(scoped(&fake).audit(trail.clone(), false));
    let checked = ["10.10.10.5/32", "10.9.9.9/24", "evil.example"]
        .map(|one| soc.answer("validate_target", target_of(one)));
    assert_eq!(
        checked[0],
        json!({"authorized": true, "target": HOST, "allowed_tools": [DISCOVER, PORTS]})
    );
    assert!(checked[1..].iter().all(|one| one["authorized"] == false && one["target"].is_null()));
    for (tool, target) in [(DISCOVER, "10.9.9.9/24"), (PORTS, "0x7f.1"), (PORTS, HOST)] {
        soc.refusal(tool, target_of(target));
    }
    let events = trail.events.lock().unwrap();
    let rows: Vec<_> = events
        .iter()
        .map(|e| json!([e.event, e.target, e.authorized, e.result_code, e.exit_code]))
        .collect();
    let expected = json!([
        ["tool_call", HOST, true, "OK", null],
        ["tool_call", "10.9.9.0/24", false, "out_of_scope", null],
        ["tool_call", null, false, "invalid_input", null],
        ["tool_call", "10.9.9.0/24", false, "out_of_scope", null],
        ["tool_call", null, false, "invalid_input", null],
        ["scan_started", HOST, true, "OK", null],
        ["tool_call", HOST, true, "unavailable", 3],
    ]);
    assert_eq!(json!(rows), expected);
    assert!(
        events[5..].iter().all(|event| event.command.as_ref().unwrap().join(" ") == fake.runs()[0])
    );
    assert!(events[1..5].iter().all(|event| event.arguments.is_none()));
}

#[test]
fn a_required_trail_is_written_before_any_scan() {
    let fake = FakeScanner::finding(Vec::new());
    let broken = Arc::new(Trail { broken: true, ..Trail::default() });
    let soc = Soc::build(scoped(&fake).audit(broken, true));
    assert_eq!(soc.refusal(PORTS, target_of(HOST))["guard"], "audit_required");
    assert_eq!(fake.runs(), [""; 0]);
}

#[test]
fn scans_declare_what_they_do() {
    let service = scoped(&FakeScanner::finding(Vec::new())).build().unwrap();
    assert_eq!(service.tools().count(), 4);
    for tool in service.tools() {
        let (json, scans) = (tool.to_json(), [PORTS, DISCOVER].contains(&tool.name()));
        let declared = &json["_meta"]["soc-mcp/security-declaration"];
        let marks = [
            &declared["network_egress"],
            &declared["code_execution"],
            &json["annotations"]["openWorldHint"],
        ];
        assert_eq!((marks, tool.scope().as_str()), ([&json!(scans); 3], "scan"));
    }
}
