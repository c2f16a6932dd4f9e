//! Windows hosts, their programs, and the processes that run on them.

use std::collections::HashMap;
use std::rc::Rc;

use fastrand::Rng;

use super::text::{capitalised, digest, token, uuid};
use super::{SERVERS, Time, USERS};
use crate::random::{RngExt, domain, host, host_address, user};

pub(super) const SYSTEM: &str = r"NT AUTHORITY\SYSTEM";
pub(super) const PROGRAMS: u64 = 3_000;
const COMMONEST: [&str; 16] = [
    "svchost",
    "conhost",
    "cmd",
    "powershell",
    "taskhostw",
    "rundll32",
    "wmiprvse",
    "dllhost",
    "msiexec",
    "schtasks",
    "reg",
    "net",
    "wscript",
    "certutil",
    "sc",
    "whoami",
];

pub(super) type Hosts = HashMap<u64, Host>;

pub(super) struct Host {
    pub(super) name: String,
    pub(super) address: String,
    pub(super) account: String,
    /// It seeds what stays the same on the host all day.
    pub(super) seed: u64,
    pub(super) last_record: u64,
    /// The processes that started with the host, each a child of the one before.
    pub(super) lasting: Vec<Rc<Process>>,
    pub(super) running: Vec<Rc<Process>>,
    started: u32,
}

#[derive(Default)]
pub(super) struct Process {
    pub(super) guid: String,
    pub(super) pid: u32,
    pub(super) image: String,
    pub(super) command_line: String,
    pub(super) user: String,
}

/// A program or library, the same on every host.
pub(super) struct File {
    pub(super) name: String,
    pub(super) path: String,
    pub(super) company: String,
    pub(super) version: String,
    pub(super) description: String,
    pub(super) hashes: String,
}

impl Host {
    pub(super) fn new(n: u64, rng: &mut Rng) -> Self {
        Self {
            name: format!("{}.corp.example", host(n)),
            address: host_address(n),
            account: user(n * 7 % USERS),
            seed: rng.u64(..),
            last_record: rng.u64(..90_000_000),
            lasting: Vec::new(),
            running: Vec::new(),
            started: 0,
        }
    }

    pub(super) fn any_process(&self, rng: &mut Rng) -> Rc<Process> {
        let chosen = rng.usize(..self.lasting.len() + self.running.len());
        self.lasting.iter().chain(&self.running).nth(chosen).cloned().unwrap_or_default()
    }

    pub(super) fn launch(&mut self, rng: &mut Rng, program: &File, time: Time) -> Process {
        self.started += 1;
        let (machine, second) = (self.seed as u32, time.epoch_micros() / 1_000_000);
        let (low, high, count) = (second & 0xffff, second >> 16, self.started.swap_bytes());
        let guid = format!(
            "{{{machine:08x}-{low:04x}-{high:04x}-{:04x}-{:04x}00000800}}",
            count >> 16,
            count & 0xffff
        );
        Process {
            guid,
            // Pids come round again, as they do on Windows.
            pid: 8 + 4 * (self.started * 1_237 % 4_001),
            image: program.path.clone(),
            command_line: format!("\"{}\" {}", program.path, arguments(rng, &self.account)),
            user: if rng.bool() { SYSTEM.into() } else { format!(r"CORP\{}", self.account) },
        }
    }
}

impl File {
    pub(super) fn program(n: u64) -> Self {
        Self::new(n, COMMONEST.get(n as usize).copied(), "exe")
    }

    pub(super) fn library(n: u64) -> Self {
        Self::new(PROGRAMS + n, None, "dll")
    }

    /// A part of Windows.
    pub(super) fn named(stem: &str) -> Self {
        Self::new(stem.bytes().fold(7, |seed, byte| seed << 5 ^ u64::from(byte)), Some(stem), "exe")
    }

    fn new(seed: u64, stem: Option<&str>, extension: &str) -> Self {
        let rng = &mut Rng::with_seed(seed);
        let name = format!("{}.{extension}", stem.map_or_else(|| rng.word(), str::to_owned));
        let (company, folder) = if stem.is_some() || rng.bool() {
            ("Microsoft Corporation".into(), r"C:\Windows\System32".into())
        } else {
            let maker = capitalised(Rng::with_seed(seed % 150).word());
            (format!("{maker} Ltd"), format!(r"C:\Program Files\{maker}\{}", rng.word()))
        };
        let [sha1, md5, sha256, imports] = [20, 16, 32, 16].map(|bytes| digest(rng, bytes));
        Self {
            path: format!(r"{folder}\{name}"),
            name,
            company,
            version: format!("10.0.{}.{}", 17_000 + rng.skewed(9) * 641, rng.skewed(2_000)),
            description: format!("{} {} {}", capitalised(rng.word()), rng.word(), rng.word()),
            hashes: format!("SHA1={sha1},MD5={md5},SHA256={sha256},IMPHASH={imports}")
                .to_ascii_uppercase(),
        }
    }
}

pub(super) fn temporary_file(rng: &mut Rng, account: &str) -> String {
    let ending = rng.pick(&["tmp", "tmp", "log", "dat", "ps1", "xml"]);
    format!(r"C:\Users\{account}\AppData\Local\Temp\{}{:x}.{ending}", rng.word(), rng.u16(..))
}

fn arguments(rng: &mut Rng, account: &str) -> String {
    let argument = |rng: &mut Rng| {
        let mut usual = Rng::with_seed(rng.skewed(5_000));
        match rng.u32(..40) {
            0..14 => format!("/{}", usual.word()),
            14..22 => format!("--{}={}", usual.word(), rng.skewed(100_000)),
            22..27 => temporary_file(rng, account),
            27..31 => format!("/Processid:{{{}}}", uuid(&mut usual).to_uppercase()),
            31..33 => format!("https://{}/{}", domain(rng.skewed(SERVERS)), rng.word()),
            33 => token(rng, "-session ", 120),
            _ => rng.pick(&["-Embedding", "-NoProfile", "/quiet", "-Force", "/c", "-k"]).into(),
        }
    };
    Vec::from_iter((0..rng.u32(1..6)).map(|_| argument(rng))).join(" ")
}
