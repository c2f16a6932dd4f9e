//! A host that nmap did not finish, as each of its versions reports one. Nothing is run.

use std::sync::Arc;
use std::time::SystemTime;

use serde_json::{Value, json};
use soc_core::port::{Caller, Context};
use soc_core::scan::{
    AuthorizedHost, AuthorizedRange, ScanFailure, ScanPolicy, ScanReport, Scanner,
};
use soc_core::{Reply, Service};
use soc_host::nmap::parse_report;

const UP: &str = r#"<status state="up"/><address addr="127.0.0.5" addrtype="ipv4"/>"#;

struct Written(String);

impl Scanner for Written {
    fn discover(&self, _: &Context, _: &AuthorizedRange) -> Result<ScanReport, ScanFailure> {
        parse_report(self.0.as_bytes())
    }

    fn scan_ports(&self, _: &Context, _: &AuthorizedHost) -> Result<ScanReport, ScanFailure> {
        parse_report(self.0.as_bytes())
    }
}

/// The answer, or the guard that refused, after a run of so many seconds that found one host up.
fn call(tool: &str, target: &str, (version, seconds, hosts): (&str, f64, &str)) -> Value {
    let total = if target.contains('/') { 256 } else { 1 };
    let xml = format!(
        r#"<nmaprun version="{version}">{hosts}<runstats><finished elapsed="{seconds:.2}"/>
        <hosts up="1" total="{total}"/></runstats></nmaprun>"#
    );
    let settings = serde_json::from_value(json!({"networks": ["127.0.0.0/24"]})).unwrap();
    let service =
        Service::builder().scans(ScanPolicy::new(settings).unwrap(), Arc::new(Written(xml)));
    let cx = Context::new(Caller::local("tester"), "call", SystemTime::now().into());
    match service.build().unwrap().call(tool, &json!({"target": target}), &cx).into_reply() {
        Reply::Answer(answer) => answer.value().clone(),
        Reply::Refusal(refusal) => refusal.guard().name().into(),
        Reply::UnknownTool => panic!("no such tool"),
    }
}

#[test]
fn a_port_scan_that_timed_out_never_reads_as_no_open_ports() {
    let scan = |run: (&str, f64, &str)| call("scan_common_ports", "127.0.0.5", run);
    let (marked, bare) =
        (format!(r#"<host timedout="true">{UP}</host>"#), format!("<host>{UP}</host>"));
    let skipped = bare.replace("\"up\"", "\"skipped\"");
    for run in [
        ("7.92", 30.1, &*marked),
        ("7.91", 30.1, &bare),
        ("6.40", 30.1, &bare),
        ("5.50", 30.1, UP),
        ("7.94SVN", 0.1, &skipped),
    ] {
        assert_eq!(scan(run), "host_timeout", "{run:?}");
    }
    // With `--open`, a finished host that has no open port is not listed.
    for run in [("5.50", 29.9, ""), ("7.94SVN", 30.1, "")] {
        assert_eq!(scan(run)["open_ports"], json!([]), "{run:?}");
    }
}

#[test]
fn a_sweep_that_may_have_dropped_addresses_is_not_complete() {
    let host = format!("<host>{UP}</host>");
    let sweep =
        |target, version, seconds| call("discover_hosts", target, (version, seconds, &host));
    let cut = sweep("127.0.0.0/24", "7.70", 10.2);
    assert_eq!((&cut["complete"], &cut["total"]), (&json!(false), &json!(1)));
    assert!(cut["warnings"][0].as_str().unwrap().contains("unfinished"));
    for (target, version, seconds) in
        [("127.0.0.0/24", "7.70", 9.9), ("127.0.0.0/24", "7.80", 40.0), ("127.0.0.5", "7.70", 10.2)]
    {
        assert_eq!(sweep(target, version, seconds)["complete"], true, "{target} {version}");
    }
}
