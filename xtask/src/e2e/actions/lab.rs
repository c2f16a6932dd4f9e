//! A router, which is this namespace, and test hosts in namespaces of their own.

use std::io::{BufRead, BufReader, Lines, Write, stdin};
use std::net::{Ipv4Addr, TcpListener, TcpStream};
use std::process::{Child, ChildStdout, Command, Stdio};
use std::time::Duration;

use anyhow::{Context, Result, ensure};

use super::ip;
use crate::project;

const READY: &str = "ready";
const TIMEOUT: Duration = Duration::from_secs(3);

/// A /24 on a bridge, with the router at .254.
pub(super) struct Subnet {
    bridge: String,
    prefix: &'static str,
}

/// It ends when this is dropped, which closes its input.
pub(super) struct Host {
    process: Child,
    replies: Lines<BufReader<ChildStdout>>,
}

impl Subnet {
    pub(super) fn new(prefix: &'static str) -> Result<Self> {
        let bridge = format!("br{}", prefix.replace('.', ""));
        ip(&format!("link add name {bridge} up type bridge"))?;
        ip(&format!("address add {prefix}.254/24 dev {bridge}"))?;
        std::fs::write("/proc/sys/net/ipv4/ip_forward", "1")?;
        Ok(Self { bridge, prefix })
    }

    pub(super) fn add_host(&self, number: u8, ports: &[u16]) -> Result<Host> {
        let mut command = Command::new("unshare");
        command.arg("-n").arg(std::env::current_exe()?).args(["in-namespace", "host"]);
        command.args(ports.iter().map(u16::to_string));
        let mut process = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
        let replies = BufReader::new(process.stdout.take().context("no pipe")?).lines();
        let mut host = Host { process, replies };
        ensure!(host.reply()? == READY, "a test host did not start");

        let (Self { bridge, prefix }, pid) = (self, host.process.id().to_string());
        ip(&format!(
            "link add name to{pid} up master {bridge} type veth peer name eth0 netns {pid}"
        ))?;
        for step in [
            format!("address add {prefix}.{number}/24 dev eth0"),
            "link set eth0 up".to_owned(),
            format!("route add 10.10.0.0/16 via {prefix}.254"),
        ] {
            project::run(
                Command::new("nsenter").args(["-n", "-t", &pid, "ip"]).args(step.split(' ')),
            )?;
        }
        Ok(host)
    }
}

impl Host {
    /// Whether it can open a connection to `address:port`.
    pub(super) fn reaches(&mut self, address: &str) -> Result<bool> {
        writeln!(self.process.stdin.as_ref().context("no pipe")?, "{address}")?;
        Ok(self.reply()?.parse()?)
    }

    fn reply(&mut self) -> Result<String> {
        Ok(self.replies.next().context("a test host has ended")??)
    }
}

/// Listens on the ports, and tries to connect to each address that it is given.
pub(super) fn run_host(ports: &[u16]) -> Result<()> {
    for port in ports {
        let listener = TcpListener::bind((Ipv4Addr::UNSPECIFIED, *port))?;
        std::thread::spawn(move || {
            for connection in listener.incoming() {
                drop(connection);
            }
        });
    }
    println!("{READY}");
    for address in stdin().lines() {
        println!("{}", TcpStream::connect_timeout(&address?.parse()?, TIMEOUT).is_ok());
    }
    Ok(())
}
