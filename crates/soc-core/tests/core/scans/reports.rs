//! What is made of a scanner's report.

use std::net::IpAddr;
use std::sync::Arc;

use ipnet::Ipv4Net;
use serde_json::{Value, json};
use soc_core::MemoryStore;
use soc_core::port::{SourceState, SourceStatus};
use soc_core::record::{Record, RecordKind, Severity};
use soc_core::scan::{HostReport, PortReport, ScanFailure};

use super::{DISCOVER, FakeScanner, HOST, PORTS, Scanned, host, report, scoped, target_of};
use crate::support::{Soc, asset, column};

#[track_caller]
fn guard_after(scanned: Scanned) -> Value {
    Soc::build(scoped(&FakeScanner::new(move || scanned.clone()))).refusal(PORTS, target_of(HOST))["guard"]
        .take()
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
