//! The scan tools, over a scanner that sends nothing.

use std::net::{IpAddr, Ipv4Addr};
use std::sync::{Arc, Mutex, OnceLock, Weak};

use ipnet::Ipv4Net;
use proptest::prelude::*;
use serde_json::{Value, json};
use soc_core::port::{Context, SourceState, SourceStatus};
use soc_core::record::{Record, RecordKind, Severity};
use soc_core::scan::{
    AuthorizedHost, AuthorizedRange, HostReport, PortReport, ScanFailure, ScanPolicy, ScanReport,
    Scanner,
};
use soc_core::{MemoryStore, Reply, Service, ServiceBuilder};

use crate::support::{Soc, Trail, asset, column, seeded};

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

/// The code and guard with which `tool` refuses the target, without a scan or an echo.
#[track_caller]
fn refused(tool: &str, target: &str) -> String {
    let fake = FakeScanner::finding(Vec::new());
    let error = Soc::build(scoped(&fake)).refusal(tool, target_of(target));
    assert_eq!((fake.runs(), &error["field"]), (vec![], &json!("target")));
    assert!(target.len() < 3 || !error.to_string().contains(target), "{error}");
    format!("{} {}", error["code"].as_str().unwrap(), error["guard"].as_str().unwrap())
}

#[track_caller]
fn guard_after(scanned: Scanned) -> Value {
    Soc::build(scoped(&FakeScanner::new(move || scanned.clone()))).refusal(PORTS, target_of(HOST))["guard"]
        .take()
}

#[test]
fn unsafe_settings_are_refused_by_key() {
    let networks = |network: &str| json!({ "networks": [network] });
    let with = |key: &str, value: Value| json!({"networks": ["10.0.0.0/24"], key: value});
    for (settings, words) in [
        (json!({"networks": []}), "`networks` in [scan]: list at least one"),
        (networks("192.0.2.0/24"), "neither private nor loopback"),
        (networks("169.254.0.0/16"), "neither private nor loopback"),
        (networks("10.0.0.0/15"), "wider than /16"),
        (networks("fd00::/120"), "not an IPv4"),
        (networks("10.0.0.7/24"), "write 10.0.0.0/24 or 10.0.0.7"),
        (with("exclude", json!(["10.0.1.7"])), "lies in none"),
        (with("ports", json!([])), "`ports`"),
        (with("ports", json!([0])), "`ports`"),
        (with("nmap", json!("nmap")), "absolute path"),
        (with("timeout_seconds", json!(121)), "1 to 120"),
    ] {
        let error = policy(settings).unwrap_err();
        assert!(error.contains(words), "{error}");
    }
    assert!(policy(networks("127.0.0.1")).is_ok());
}

#[test]
fn the_commands_are_the_fixed_ones() {
    let fake = FakeScanner::finding(Vec::new());
    let soc = Soc::build(scoped(&fake));
    soc.answer(DISCOVER, target_of("10.10.11.9/24"));
    soc.answer(PORTS, target_of("10.10.10.5/32"));
    let expected = [
        "/usr/bin/nmap -sn -n --max-retries 1 --host-timeout 10s -oX - 10.10.11.0/24",
        "/usr/bin/nmap -sT -n -Pn --open --max-retries 1 --host-timeout 30s \
         -p 21,22,23,25,53,80,110,139,443,445,3306,5432,5900,8080 -oX - 10.10.10.5",
    ];
    assert_eq!(fake.runs(), expected);
}

#[test]
fn any_other_spelling_is_malformed() {
    let spellings = "::1|::ffff:10.10.10.5|wks-1|10.10.10.5-9|10.10.10.5,6|10.10.10.*|010.10.10.5|\
                     10.10.10.05|0x0a0a0a05|168430085|10.10.2565|-iL x|10.10.10.5 -A|10.10.10.5\n| \
                     10.10.10.5|10.10.10.0/024|10.0.0.0/08|10.10.10.0/33|10.10.10.5:80|１0.10.10.5";
    for target in spellings.split('|') {
        for tool in [PORTS, DISCOVER] {
            assert_eq!(refused(tool, target), "invalid_input target_format", "{target}");
        }
    }
}

#[test]
fn policy_turns_down_what_is_not_in_scope() {
    for (tool, target, guard) in [
        (PORTS, "10.10.12.5", "scan_scope"),
        (DISCOVER, "10.10.8.0/22", "scan_scope"),
        (PORTS, "10.10.10.1", "scan_exclusion"),
        (DISCOVER, "10.10.10.192/26", "scan_exclusion"),
        (PORTS, "10.10.11.0", "broadcast_address"),
        (DISCOVER, "10.10.11.255", "broadcast_address"),
        (PORTS, "10.10.11.4/31", "one_host"),
        (DISCOVER, "172.16.0.0/21", "subnet_size"),
    ] {
        assert_eq!(refused(tool, target), format!("out_of_scope {guard}"), "{target}");
    }
}

#[test]
fn a_discovery_leaves_exclusions_out() {
    let fake = FakeScanner::finding(Vec::new());
    let soc = Soc::build(scoped(&fake));
    soc.answer(DISCOVER, target_of("10.10.10.0/29"));
    assert!(fake.runs()[0].ends_with(" - 10.10.10.0 10.10.10.2/31 10.10.10.4/30"));
    assert_eq!(soc.refusal(DISCOVER, json!({}))["guard"], "missing_argument");
}

#[test]
fn a_dry_run_gives_the_command_and_runs_nothing() {
    let fake = FakeScanner::finding(Vec::new());
    let settings = json!({"networks": ["10.10.10.0/24"], "ports": [443, 22], "dry_run": true});
    let soc = Soc::build(Service::builder().scans(policy(settings).unwrap(), fake.clone()));
    let (sweep, ports) = (soc.answer(DISCOVER, json!({})), soc.answer(PORTS, target_of(HOST)));
    assert_eq!(fake.runs(), [""; 0]);
    assert_eq!(
        json!([sweep["dry_run"], sweep["complete"], sweep["command"][9]]),
        json!([true, false, "10.10.10.0/24"])
    );
    assert_eq!(json!([ports["dry_run"], ports["command"][10]]), json!([true, "22,443"]));
    let shown = soc.answer("show_scope_policy", json!({}));
    assert_eq!(
        json!([shown["authorized_networks"], shown["ports"], shown["timeout_seconds"]]),
        json!([["10.10.10.0/24"], [22, 443], 120])
    );
}

#[test]
fn only_open_ports_are_listed() {
    let mut found = host(HOST, &[443, 22]);
    let mut closed = PortReport::open(80);
    closed.open = false;
    found.ports.as_mut().unwrap().push(closed);
    let answer =
        Soc::build(scoped(&FakeScanner::finding(vec![found]))).answer(PORTS, target_of(HOST));
    assert_eq!(
        answer["open_ports"],
        json!([{"port": 22, "protocol": "tcp"}, {"port": 443, "protocol": "tcp"}])
    );
}

#[test]
fn a_failed_scan_is_never_a_finding_of_nothing() {
    for (failure, guard) in [
        (ScanFailure::Busy, "one_scan"),
        (ScanFailure::NotStarted, "scanner_missing"),
        (ScanFailure::Failed(Some(1)), "scanner_failed"),
        (ScanFailure::Stopped, "scan_time_limit"),
        (ScanFailure::TooMuchOutput, "report_size"),
        (ScanFailure::Unreadable, "report_cut_off"),
    ] {
        assert_eq!(guard_after(Err(failure)), guard);
    }
}

#[test]
fn a_report_is_checked_against_what_was_asked() {
    let of = |host| guard_after(Ok(report(vec![host], Some(1), 1)));
    assert_eq!(of(host("10.10.10.6", &[22])), "report_host");
    assert_eq!(of(host("::ffff:10.10.10.5", &[22])), "report_host");
    assert_eq!(of(host(HOST, &[22, 31337])), "report_port");
    let mut slow = host(HOST, &[]);
    slow.timed_out = true;
    assert_eq!(of(slow), "host_timeout");
    assert_eq!(of(HostReport::up(HOST.parse().unwrap())), "host_timeout");
    assert_eq!(guard_after(Ok(report(Vec::new(), Some(1), 0))), "host_down");
    assert_eq!(guard_after(Ok(report(Vec::new(), Some(0), 0))), "no_route");
    let excluded = Soc::build(scoped(&FakeScanner::finding(vec![host("10.10.10.1", &[])])));
    assert_eq!(excluded.refusal(DISCOVER, target_of("10.10.10.0/24"))["guard"], "report_host");
}

#[test]
fn a_sweep_whose_totals_do_not_add_up_is_not_complete() {
    for (hosts_up, complete) in [(Some(3), false), (None, false), (Some(0), true)] {
        let mut partial = report(Vec::new(), Some(256), 0);
        partial.hosts_up = hosts_up;
        let soc = Soc::build(scoped(&FakeScanner::new(move || Ok(partial.clone()))));
        assert_eq!(soc.answer(DISCOVER, target_of("10.10.11.0/24"))["complete"], complete);
    }
}

#[test]
fn a_sweep_says_what_it_left_untried() {
    let soc = Soc::build(scoped(&FakeScanner::new(|| Ok(report(Vec::new(), Some(200), 0)))));
    let answer = soc.answer(DISCOVER, target_of("10.10.11.0/24"));
    assert_eq!(answer["complete"], false);
    assert!(answer["warnings"][0].as_str().unwrap().contains("left 56 of the addresses"));
}

#[test]
fn unknown_devices_come_first_and_need_an_inventory() {
    let fake = FakeScanner::finding(vec![host(HOST, &[]), host("10.10.10.66", &[])]);
    let known = |builder| {
        let hosts =
            Soc::build(builder).answer(DISCOVER, target_of("10.10.10.0/24"))["hosts"].take();
        json!([column(&hosts, "ip"), column(&hosts, "known_asset")])
    };
    let assets = || [Record::from(asset("wks-5", HOST, Severity::Low))];
    assert_eq!(
        known(scoped(&fake).records(assets())),
        json!([["10.10.10.66", HOST], [false, true]])
    );
    assert_eq!(known(scoped(&fake))[1], json!([null, null]));
    let mut unread = SourceStatus::default();
    (unread.kind, unread.state) = (Some(RecordKind::Assets), SourceState::Indexing);
    let store = MemoryStore::new(assets()).with_sources([unread]);
    assert_eq!(known(scoped(&fake).store(Arc::new(store)))[1], json!([null, true]));
}

#[test]
fn a_full_subnet_fits_the_answer_and_says_what_is_missing() {
    let all = "172.16.4.0/22".parse::<Ipv4Net>().unwrap().hosts();
    let fake =
        FakeScanner::finding(all.map(|address| HostReport::up(IpAddr::V4(address))).collect());
    let answer = Soc::build(scoped(&fake)).answer(DISCOVER, target_of("172.16.4.0/22"));
    assert_eq!(answer["total"], 1_022);
    assert!(answer["count"].as_u64() < Some(1_022));
    assert!(answer["warnings"][0].as_str().unwrap().contains("smaller subnets"));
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

fn near_scope() -> impl Strategy<Value = String> {
    let address =
        (prop::sample::select(vec![[10, 10], [172, 16], [10, 11]]), 8..13_u8, any::<u8>());
    let suffix = prop_oneof![3 => Just(String::new()), 3 => "/(1[5-9]|2[0-9]|3[0-3])", 1 => "[-,/ .0-9a-z]{1,6}"];
    prop_oneof![
        9 => (address, suffix).prop_map(|(([a, b], c, d), suffix)| format!("{a}.{b}.{c}.{d}{suffix}")),
        1 => any::<String>(),
    ]
}

#[test]
fn no_input_aims_a_command_outside_the_scope() {
    let allowed = |address: Ipv4Addr| match address.octets() {
        [10, 10, 10, last] => last != 1 && last < 128,
        [10, 10, 11, _] | [172, 16, ..] => true,
        _ => false,
    };
    let fake = FakeScanner::finding(Vec::new());
    let soc = Soc::build(scoped(&fake));
    proptest!(seeded(1_500), |(target in near_scope(), sweep: bool)| {
        soc.call(if sweep { DISCOVER } else { PORTS }, &target_of(&target));
    });
    let commands = fake.commands.lock().unwrap();
    assert!(commands.len() > 200, "only {} scans ran", commands.len());
    for argv in commands.iter() {
        let targets = argv.iter().skip_while(|word| *word != "-").skip(1);
        let parse = |word: &String| {
            word.parse().unwrap_or_else(|_| Ipv4Net::from(word.parse::<Ipv4Addr>().unwrap()))
        };
        let span = |net: Ipv4Net| net.network().to_bits()..=net.broadcast().to_bits();
        let addresses: Vec<_> = targets.map(parse).flat_map(span).map(Ipv4Addr::from).collect();
        let most = if argv[1] == "-sn" { 1_024 } else { 1 };
        assert!(
            (1..=most).contains(&addresses.len()) && addresses.into_iter().all(allowed),
            "{argv:?}"
        );
    }
}
