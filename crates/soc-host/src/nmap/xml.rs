//! Reads nmap's `-oX` output. No entity is expanded and no DTD is fetched.

use std::net::IpAddr;
use std::time::Duration;

use quick_xml::Reader;
use quick_xml::events::{BytesStart, Event};
use soc_core::scan::{HostReport, PortReport, ScanFailure, ScanReport};

/// Before this version, one timeout ran for a whole group of addresses. When it passed, a sweep
/// counted the rest as down, probed or not, and the oldest port scans wrote no `<host>`.
const TIMES_EACH_HOST: (u32, u32) = (7, 80);

/// Reads a whole report. One that is cut off, malformed or ends in an error is no report.
pub fn parse_report(xml: &[u8]) -> Result<ScanReport, ScanFailure> {
    let parser = Parser::read(&String::from_utf8_lossy(xml)).ok_or(ScanFailure::Unreadable)?;
    if parser.ended_in_error { Err(ScanFailure::Failed(Some(0))) } else { Ok(parser.report) }
}

#[derive(Default)]
struct Parser {
    report: ScanReport,
    host: Host,
    ended_in_error: bool,
    version: Option<(u32, u32)>,
}

/// The `<host>` that is being read.
#[derive(Default)]
struct Host {
    address: Option<IpAddr>,
    mac: Option<String>,
    up: Option<bool>,
    timed_out: bool,
    ports: Option<Vec<PortReport>>,
}

impl Parser {
    fn read(xml: &str) -> Option<Self> {
        let (mut reader, mut parser) = (Reader::from_str(xml), Self::default());
        reader.config_mut().expand_empty_elements = true;
        // Elements count by their whole path: `<hosthint>` has addresses too.
        let (mut path, mut is_whole) = (String::new(), false);
        loop {
            match reader.read_event().ok()? {
                Event::Start(_) if is_whole => return None,
                Event::Start(element) => {
                    path.extend(["/", element.name().0]);
                    parser.open(&path, &element)?;
                }
                Event::End(element) => {
                    if path == "/nmaprun/host" {
                        parser.close_host()?;
                    }
                    is_whole = path == "/nmaprun";
                    path.truncate(path.len().saturating_sub(element.name().0.len() + 1));
                }
                // guard: report_cut_off
                Event::Eof => return is_whole.then_some(parser),
                _ => {}
            }
        }
    }

    fn open(&mut self, path: &str, element: &BytesStart<'_>) -> Option<()> {
        let value = |name: &str| Some(element.try_get_attribute(name).ok()??.value.into_owned());
        let is = |name, wanted: &str| value(name).is_some_and(|value| value == wanted);
        let host = &mut self.host;
        match path {
            "/nmaprun" => self.version = value("version").and_then(|text| version(&text)),
            "/nmaprun/host" => {
                *host = Host { timed_out: is("timedout", "true"), ..Host::default() }
            }
            "/nmaprun/host/status" => {
                host.up = Some(is("state", "up"));
                // The other states are `unknown` and `skipped`.
                // guard: host_state_unknown
                host.timed_out |= !is("state", "up") && !is("state", "down");
            }
            "/nmaprun/host/address" if is("addrtype", "mac") => host.mac = value("addr"),
            "/nmaprun/host/address" if host.address.is_some() => return None,
            "/nmaprun/host/address" => host.address = Some(value("addr")?.parse().ok()?),
            "/nmaprun/host/ports" => _ = host.ports.get_or_insert_default(),
            "/nmaprun/host/ports/port" => {
                let mut port = PortReport::open(value("portid")?.parse().ok()?);
                (port.tcp, port.open) = (is("protocol", "tcp"), false);
                host.ports.as_mut()?.push(port);
            }
            "/nmaprun/host/ports/port/state" => {
                host.ports.as_mut()?.last_mut()?.open = is("state", "open");
            }
            "/nmaprun/runstats/finished" => {
                self.ended_in_error = is("exit", "error");
                let seconds = value("elapsed").and_then(|text| text.parse().ok());
                self.report.unlisted_timed_for = seconds
                    .and_then(|seconds| Duration::try_from_secs_f64(seconds).ok())
                    .filter(|_| self.version < Some(TIMES_EACH_HOST));
            }
            "/nmaprun/runstats/hosts" => {
                self.report.hosts_up = value("up").and_then(|count| count.parse().ok());
                self.report.addresses_tried = value("total").and_then(|count| count.parse().ok());
            }
            _ => {}
        }
        Some(())
    }

    fn close_host(&mut self) -> Option<()> {
        let read = std::mem::take(&mut self.host);
        let mut host = HostReport::up(read.address?);
        (host.up, host.timed_out) = (read.up?, read.timed_out);
        (host.mac, host.ports) = (read.mac.map(Into::into), read.ports);
        self.report.hosts.push(host);
        Some(())
    }
}

/// The two numbers of a version such as `7.70` or `7.94SVN`.
fn version(text: &str) -> Option<(u32, u32)> {
    let mut numbers = text.split(|at: char| !at.is_ascii_digit()).map(str::parse);
    Some((numbers.next()?.ok()?, numbers.next()?.ok()?))
}
