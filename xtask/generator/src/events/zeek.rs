//! Connections, each with its line in conn.log and those of its protocol.

use std::io::Result;

use fastrand::Rng;

use super::text::{decimal, digest, token};
use super::{Day, HOSTS, Log, SERVERS, Time};
use crate::random::{RngExt, address, domain, hash, host_address};

const AGENTS: [&str; 4] = [
    "Mozilla/5.0 (Windows NT 10.0; Win64; x64) AppleWebKit/537.36 (KHTML, like Gecko) Chrome",
    "Mozilla/5.0 (X11; Linux x86_64) Gecko/20100101 Firefox",
    "Microsoft-CryptoAPI",
    "curl",
];
const CIPHERS: [&str; 4] = [
    "TLS_AES_128_GCM_SHA256",
    "TLS_AES_256_GCM_SHA384",
    "TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256",
    "TLS_ECDHE_ECDSA_WITH_CHACHA20_POLY1305_SHA256",
];
const INSIDE_PORTS: [u64; 10] = [445, 135, 389, 88, 3_389, 22, 123, 5_985, 1_433, 8_080];

#[derive(Clone, Copy, PartialEq)]
enum Service {
    Dns,
    Http,
    Ssl,
    Inside,
    Scan,
}

struct Connection {
    start: Time,
    uid: String,
    from: (String, u64),
    to: (String, u64),
}

/// One of a server's few addresses.
pub(super) fn server_address(rng: &mut Rng, server: u64) -> String {
    address(server * 4 + rng.skewed(1 + server % 4))
}

pub(super) fn connection(day: &mut Day<'_>) -> Result<()> {
    let service = match day.rng.u32(..100) {
        0..36 => Service::Dns,
        36..46 => Service::Http,
        46..76 => Service::Ssl,
        76..92 => Service::Inside,
        _ => Service::Scan,
    };
    let server = day.runs.server.next(&mut day.rng, SERVERS, 3);
    let connection = conn(day, service, server)?;
    let records = if service == Service::Ssl { 1 } else { 1 + day.rng.skewed(3) };
    (0..records).try_for_each(|n| detail(day, service, &connection, server, &domain(server), n))
}

/// Puts a domain in one record. `turn` decides in which log.
pub(super) fn visit(day: &mut Day<'_>, name: &str, turn: u64) -> Result<()> {
    let service = match turn % 3 {
        0 => Service::Dns,
        1 => Service::Http,
        _ => Service::Ssl,
    };
    let server = day.rng.u64(..SERVERS);
    let connection = conn(day, service, server)?;
    detail(day, service, &connection, server, name, 0)
}

fn begin(day: &mut Day<'_>, connection: &Connection, time: Time) {
    let Connection { uid, from, to, .. } = connection;
    let record = day.record.bare("ts", decimal(time.epoch_micros())).text("uid", uid);
    record.text("id.orig_h", &from.0).bare("id.orig_p", from.1);
    record.text("id.resp_h", &to.0).bare("id.resp_p", to.1);
}

fn conn(day: &mut Day<'_>, service: Service, server: u64) -> Result<Connection> {
    let (end, rng) = (day.now(), &mut day.rng);
    let inside = host_address(day.runs.client.next(rng, HOSTS, 5));
    let (from, to, name) = match service {
        Service::Dns => (inside, (host_address(rng.u64(..3)), 53), "dns"),
        Service::Http => (inside, (server_address(rng, server), 80), "http"),
        Service::Ssl => (inside, (server_address(rng, server), 443), "ssl"),
        Service::Inside => {
            let port = rng.choice(INSIDE_PORTS).unwrap_or_default();
            (inside, (host_address(rng.skewed(HOSTS)), port), rng.pick(&["smb", "krb", "", ""]))
        }
        Service::Scan => (address(server), (inside, 1 + rng.skewed(65_535)), ""),
    };
    let (longest, most) =
        if service == Service::Dns { (90_000, 200) } else { (300_000_000, 2 << 20) };
    let duration = 200 + rng.skewed(longest) + rng.u64(..20_000);
    // Zeek logs a connection when it ends, so the times are out of order.
    let start = Time(end.0.saturating_sub(duration).max(day.start));
    let (uid, port) = (token(rng, "C", 17), rng.u64(49_152..65_536));
    let connection = Connection { start, uid, from: (from, port), to };
    begin(day, &connection, start);

    let (rng, record) = (&mut day.rng, &mut day.record);
    record.text("proto", if service == Service::Dns { "udp" } else { "tcp" });
    if !name.is_empty() {
        record.text("service", name);
    }
    let (mut sent, mut received) = (0, 0);
    let (state, history) = match service {
        Service::Scan => (rng.pick(&["S0", "S0", "REJ"]), rng.pick(&["S", "Sr"]).to_owned()),
        Service::Dns => ("SF", "Dd".into()),
        _ => (
            rng.pick(&["SF", "SF", "SF", "SF", "RSTO", "RSTR", "S1", "OTH"]),
            [rng.pick(&["ShADad", "ShAdDa", "ShADda"]), rng.pick(&["", "", "t", "T", "tT"])]
                .concat()
                + rng.pick(&["Ff", "fF", "FfR", "R", "r"]),
        ),
    };
    if service != Service::Scan {
        (sent, received) = (30 + rng.skewed(most) + rng.u64(..40), 60 + rng.skewed(most * 8));
        record.bare("duration", decimal(duration));
        record.bare("orig_bytes", sent).bare("resp_bytes", received);
    }
    record.text("conn_state", state).bare("local_orig", service != Service::Scan);
    record.bare("local_resp", !matches!(service, Service::Http | Service::Ssl));
    record.bare("missed_bytes", 0).text("history", history);
    let sides = [("orig_pkts", "orig_ip_bytes", sent), ("resp_pkts", "resp_ip_bytes", received)];
    for (packets_name, bytes_name, bytes) in sides {
        let packets = 1 + bytes / 1_200 + if bytes > 300 { rng.skewed(20) } else { 0 };
        record.bare(packets_name, packets).bare(bytes_name, bytes + packets * 40);
    }
    day.emit(Log::Conn, start)?;
    Ok(connection)
}

/// The connection's n-th record in the log of its protocol, if that has one.
fn detail(
    day: &mut Day<'_>,
    service: Service,
    connection: &Connection,
    server: u64,
    name: &str,
    n: u64,
) -> Result<()> {
    let log = match service {
        Service::Dns => Log::Dns,
        Service::Http => Log::Http,
        Service::Ssl => Log::Ssl,
        Service::Inside | Service::Scan => return Ok(()),
    };
    let time = Time(connection.start.0 + day.rng.u64(..200 + n * 20_000));
    begin(day, connection, time);
    match log {
        Log::Dns => dns(day, server, name),
        Log::Http => http(day, name, n),
        _ => ssl(day, server, name),
    }
    day.emit(log, time)
}

fn dns(Day { rng, record, .. }: &mut Day<'_>, server: u64, name: &str) {
    let (kind, kind_name) = if rng.u32(..4) == 0 { (28, "AAAA") } else { (1, "A") };
    let (code, code_name) = if server % 13 == 12 { (3, "NXDOMAIN") } else { (0, "NOERROR") };
    record.text("proto", "udp").bare("trans_id", rng.u16(..));
    record.bare("rtt", decimal(200 + rng.skewed(90_000))).text("query", name);
    record.bare("qclass", 1).text("qclass_name", "C_INTERNET");
    record.bare("qtype", kind).text("qtype_name", kind_name);
    record.bare("rcode", code).text("rcode_name", code_name);
    record.bare("AA", false).bare("TC", false).bare("RD", true).bare("RA", true).bare("Z", 0);
    if (kind, code) == (1, 0) {
        let (answers, seconds) = (0..1 + server % 4, rng.skewed(3_600));
        record.array("answers", |list| {
            answers.clone().for_each(|n| _ = list.text("", address(server * 4 + n)));
        });
        record
            .array("TTLs", |list| answers.for_each(|_| _ = list.bare("", format!("{seconds}.0"))));
    }
    record.bare("rejected", false);
}

fn http(Day { rng, record, .. }: &mut Day<'_>, name: &str, n: u64) {
    let mut page = Rng::with_seed(rng.skewed(1_000_000));
    let ending = page.pick(&[".js", ".png", ".html", ".php", ".crl", "/"]);
    let mut uri = format!("/{}/{}{ending}", page.word(), page.word());
    if rng.u32(..3) == 0 {
        uri += &format!("?{}={}&t={}", page.word(), digest(rng, 12), rng.u32(..));
    }
    let method = rng.pick(&["GET", "GET", "GET", "GET", "POST", "HEAD"]);
    let (status, message) = match rng.u32(..10) {
        0 => (404, "Not Found"),
        1 => (302, "Found"),
        2 => (304, "Not Modified"),
        _ => (200, "OK"),
    };
    record.bare("trans_depth", n + 1).text("method", method).text("host", name).text("uri", uri);
    record.text("version", "1.1");
    record.text("user_agent", format!("{}/{}.0", rng.pick(&AGENTS), 100 + rng.skewed(30)));
    record.bare("request_body_len", if method == "POST" { rng.skewed(90_000) } else { 0 });
    record.bare("response_body_len", rng.skewed(2_000_000));
    record.bare("status_code", status).text("status_msg", message).array("tags", |_| ());
    let kind = page.pick(&["text/html", "text/plain", "image/png", "application/json"]);
    record.array("resp_fuids", |list| _ = list.text("", token(rng, "F", 17)));
    record.array("resp_mime_types", |list| _ = list.text("", kind));
}

fn ssl(Day { rng, record, .. }: &mut Day<'_>, server: u64, name: &str) {
    let (mut of_server, is_resumed) = (Rng::with_seed(server), rng.u32(..4) == 0);
    let version = of_server.pick(&["TLSv12", "TLSv13"]);
    record.text("version", version).text("cipher", of_server.pick(&CIPHERS));
    record.text("curve", of_server.pick(&["x25519", "secp256r1"])).text("server_name", name);
    record.bare("resumed", is_resumed).bare("established", true);
    record
        .text("ssl_history", if is_resumed { "CsiI" } else { rng.pick(&["CsxknGIi", "CsxnGIti"]) });
    if version == "TLSv12" && !is_resumed {
        let chain = [SERVERS + server, server % 40];
        record.array("cert_chain_fps", |list| {
            chain.into_iter().for_each(|certificate| _ = list.text("", hash(certificate)));
        });
        record.array("client_cert_chain_fps", |_| ()).bare("sni_matches_cert", true);
    }
}
