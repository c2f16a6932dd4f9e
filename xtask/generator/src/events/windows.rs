//! Sysmon, Security and PowerShell events, as NXLog writes them.

use std::collections::hash_map::Entry;
use std::io::Result;
use std::rc::Rc;

use fastrand::Rng;

use super::nxlog::{Data, Kind, Provider, emit};
use super::processes::{File, Host, Hosts, PROGRAMS, Process, temporary_file};
use super::text::{capitalised, uuid};
use super::{Day, HOSTS, SERVERS, USERS, zeek};
use crate::random::{self, RngExt, domain, host_address, user};

const WINDOWS_HOSTS: u64 = 500;
const LIBRARIES: u64 = 6_000;
const REGISTRY_KEYS: u64 = 200_000;
const MOST_RUNNING: usize = 40;
const NO_GUID: &str = "{00000000-0000-0000-0000-000000000000}";

pub(super) fn event(day: &mut Day<'_>, hosts: &mut Hosts) -> Result<()> {
    let host = any_host(day, hosts)?;
    let process = host.any_process(&mut day.runs.process.seeded(&mut day.rng, 12));
    match day.runs.activity.seeded(&mut day.rng, 6).u32(..100) {
        0..28 => access(day, host, &process),
        28..52 => registry(day, host, &process),
        52..62 => library(day, host, &process),
        62..70 => {
            let program = File::program(day.rng.skewed(PROGRAMS));
            let child = start(day, host, &process, &program)?;
            host.running.push(child);
            if host.running.len() <= MOST_RUNNING {
                return Ok(());
            }
            let ended = host.running.swap_remove(day.rng.usize(..MOST_RUNNING));
            sysmon(day, host, (5, "Process terminated"), &ended, &[])
        }
        70..75 => {
            let (path, time) = (temporary_file(&mut day.rng, &host.account), day.now());
            let created = time.milliseconds(' ');
            let data: &Data<'_> = &[("TargetFilename", &path), ("CreationUtcTime", &created)];
            sysmon(day, host, (11, "File created"), &process, data)
        }
        75..84 => network(day, host, &process),
        84..90 => logon(day, host),
        _ => script(day, host),
    }
}

/// Starts a tree that nothing else adds to, and gives the host and GUID of its middle.
pub(super) fn tree(day: &mut Day<'_>, hosts: &mut Hosts) -> Result<(String, String)> {
    let host = any_host(day, hosts)?;
    let explorer = host.lasting.last().cloned().unwrap_or_default();
    let mut run = |parent: &Process, name| start(day, host, parent, &File::named(name));
    let document = run(&explorer, "winword")?;
    let middle = run(&document, "cmd")?;
    run(&middle, "conhost")?;
    let shell = run(&middle, "powershell")?;
    let net = run(&shell, "net")?;
    run(&net, "net1")?;
    Ok((host.name.clone(), middle.guid.clone()))
}

/// A host starts up when it is first drawn.
fn any_host<'h>(day: &mut Day<'_>, hosts: &'h mut Hosts) -> Result<&'h mut Host> {
    let n = day.runs.host.next(&mut day.rng, WINDOWS_HOSTS, 40);
    let host = match hosts.entry(n) {
        Entry::Occupied(known) => return Ok(known.into_mut()),
        Entry::Vacant(new) => new.insert(Host::new(n, &mut day.rng)),
    };
    let [image, command_line, user] = ["-"; 3].map(String::from);
    let mut parent = Rc::new(Process { guid: NO_GUID.into(), pid: 0, image, command_line, user });
    for name in ["smss", "winlogon", "userinit", "explorer"] {
        parent = start(day, host, &parent, &File::named(name))?;
        host.lasting.push(parent.clone());
    }
    Ok(host)
}

fn sysmon(
    day: &mut Day<'_>,
    host: &mut Host,
    (id, title): (u32, &str),
    process: &Process,
    rest: &Data<'_>,
) -> Result<()> {
    let time = day.now();
    let Process { guid, pid, image, .. } = process;
    let own: &Data<'_> = &[("ProcessGuid", guid), ("ProcessId", pid), ("Image", image)];
    emit(day, host, time, Kind(Provider::Sysmon, id, title), &[own, rest].concat())
}

fn start(day: &mut Day<'_>, host: &mut Host, parent: &Process, file: &File) -> Result<Rc<Process>> {
    let time = day.now();
    let new = host.launch(&mut day.rng, file, time);
    let session = &mut Rng::with_seed(host.seed ^ new.user.len() as u64);
    let (logon_id, logon_guid) = (format!("{:#x}", session.u32(..1 << 24)), uuid(session));
    #[rustfmt::skip]
    let data: &Data<'_> = &[
        ("ProcessGuid", &new.guid), ("ProcessId", &new.pid), ("Image", &new.image),
        ("FileVersion", &file.version), ("Description", &file.description),
        ("Company", &file.company), ("OriginalFileName", &file.name),
        ("CommandLine", &new.command_line), ("CurrentDirectory", &r"C:\Windows\system32\"),
        ("User", &new.user), ("LogonGuid", &format!("{{{logon_guid}}}")), ("LogonId", &logon_id),
        ("TerminalSessionId", &1), ("IntegrityLevel", &session.pick(&["Medium", "High", "System"])),
        ("Hashes", &file.hashes), ("ParentProcessGuid", &parent.guid),
        ("ParentProcessId", &parent.pid), ("ParentImage", &parent.image),
        ("ParentCommandLine", &parent.command_line),
    ];
    emit(day, host, time, Kind(Provider::Sysmon, 1, "Process Create"), data)?;
    // A third of the hosts report each start to the Security log too.
    if host.seed.is_multiple_of(3) {
        let (realm, account) = new.user.split_once('\\').unwrap_or_default();
        #[rustfmt::skip]
        let data: &Data<'_> = &[
            ("SubjectUserSid", &sid(account)), ("SubjectUserName", &account),
            ("SubjectDomainName", &realm), ("SubjectLogonId", &logon_id),
            ("NewProcessId", &format!("{:#x}", new.pid)), ("NewProcessName", &new.image),
            ("TokenElevationType", &"%%1936"), ("ProcessId", &format!("{:#x}", parent.pid)),
            ("CommandLine", &new.command_line), ("TargetUserSid", &"S-1-0-0"),
            ("TargetUserName", &"-"), ("TargetDomainName", &"-"), ("TargetLogonId", &"0x0"),
            ("ParentProcessName", &parent.image), ("MandatoryLabel", &"S-1-16-8192"),
        ];
        emit(day, host, time, Kind(Provider::Security, 4688, "Process Creation"), data)?;
    }
    Ok(Rc::new(new))
}

fn access(day: &mut Day<'_>, host: &mut Host, source: &Process) -> Result<()> {
    let (time, rng) = (day.now(), &mut day.rng);
    let stack = &mut Rng::with_seed(day.runs.stack.next(rng, 20_000, 8));
    let target = host.any_process(rng);
    let frames = (0..stack.u32(4..13)).map(|_| {
        let library = Rng::with_seed(stack.skewed(200)).word();
        format!(r"C:\Windows\SYSTEM32\{library}.dll+{:x}", stack.u32(..1 << 20))
    });
    let trace = Vec::from_iter(frames).join("|");
    #[rustfmt::skip]
    let data: &Data<'_> = &[
        ("SourceProcessGUID", &source.guid), ("SourceProcessId", &source.pid),
        ("SourceThreadId", &(source.pid + 4 * rng.u32(1..9))), ("SourceImage", &source.image),
        ("TargetProcessGUID", &target.guid), ("TargetProcessId", &target.pid),
        ("TargetImage", &target.image),
        ("GrantedAccess", &stack.pick(&["0x1000", "0x1000", "0x1400", "0x1410", "0x1fffff"])),
        ("CallTrace", &trace),
    ];
    emit(day, host, time, Kind(Provider::Sysmon, 10, "Process accessed"), data)
}

fn registry(day: &mut Day<'_>, host: &mut Host, process: &Process) -> Result<()> {
    let key = &mut Rng::with_seed(day.runs.key.next(&mut day.rng, REGISTRY_KEYS, 2));
    let mut path = match key.u32(..3) {
        0 => format!(r"HKU\{}\Software", sid(&host.account)),
        1 => r"HKLM\System\CurrentControlSet\Services".into(),
        _ => r"HKLM\SOFTWARE\Microsoft\Windows\CurrentVersion".into(),
    };
    for bound in [30, 1_000, 30_000] {
        path += &format!(r"\{}", capitalised(Rng::with_seed(key.skewed(bound)).word()));
    }
    if day.rng.u32(..7) < 5 {
        let kind = (12, "Registry object added or deleted");
        return sysmon(day, host, kind, process, &[("TargetObject", &path)]);
    }
    let details = format!("DWORD ({:#010x})", day.rng.skewed(1 << 31));
    let data: &Data<'_> = &[("TargetObject", &path), ("Details", &details)];
    sysmon(day, host, (13, "Registry value set"), process, data)
}

fn library(day: &mut Day<'_>, host: &mut Host, process: &Process) -> Result<()> {
    let file = File::library(day.runs.library.next(&mut day.rng, LIBRARIES, 2));
    #[rustfmt::skip]
    let data: &Data<'_> = &[
        ("ImageLoaded", &file.path), ("FileVersion", &file.version),
        ("Description", &file.description), ("Company", &file.company),
        ("OriginalFileName", &file.name), ("Hashes", &file.hashes), ("Signed", &true),
        ("Signature", &file.company), ("SignatureStatus", &"Valid"),
    ];
    sysmon(day, host, (7, "Image loaded"), process, data)
}

fn network(day: &mut Day<'_>, host: &mut Host, process: &Process) -> Result<()> {
    let (time, rng) = (day.now(), &mut day.rng);
    let (server, own, own_port) = (rng.skewed(SERVERS), host.address.clone(), rng.u16(49_152..));
    let (address, port) = (zeek::server_address(rng, server), rng.pick(&["443", "443", "80"]));
    match rng.u32(..4) {
        0 => {
            #[rustfmt::skip]
            let data: &Data<'_> = &[
                ("QueryName", &domain(server)), ("QueryStatus", &0),
                ("QueryResults", &format!("::ffff:{address};")),
            ];
            sysmon(day, host, (22, "Dns query"), process, data)
        }
        1 => {
            #[rustfmt::skip]
            let data: &Data<'_> = &[
                ("User", &process.user), ("Protocol", &"tcp"), ("Initiated", &true),
                ("SourceIsIpv6", &false), ("SourceIp", &own), ("SourcePort", &own_port),
                ("DestinationIsIpv6", &false), ("DestinationIp", &address),
                ("DestinationHostname", &"-"), ("DestinationPort", &port),
            ];
            sysmon(day, host, (3, "Network connection detected"), process, data)
        }
        _ => {
            let program = process.image.to_lowercase().replace("c:", r"\device\harddiskvolume2");
            #[rustfmt::skip]
            let data: &Data<'_> = &[
                ("ProcessId", &process.pid), ("Application", &program), ("Direction", &"%%14593"),
                ("SourceAddress", &own), ("SourcePort", &own_port), ("DestAddress", &address),
                ("DestPort", &port), ("Protocol", &6), ("FilterRTID", &(65_000 + rng.skewed(9_000))),
                ("LayerName", &"%%14611"), ("LayerRTID", &48), ("RemoteUserID", &"S-1-0-0"),
            ];
            let kind = Kind(Provider::Security, 5156, "Filtering Platform Connection");
            emit(day, host, time, kind, data)
        }
    }
}

fn logon(day: &mut Day<'_>, host: &mut Host) -> Result<()> {
    let (time, rng) = (day.now(), &mut day.rng);
    let (account, from) = (user(rng.skewed(USERS)), rng.skewed(HOSTS));
    #[rustfmt::skip]
    let data: &Data<'_> = &[
        ("SubjectUserSid", &"S-1-0-0"), ("SubjectUserName", &"-"), ("SubjectDomainName", &"-"),
        ("SubjectLogonId", &"0x0"), ("TargetUserSid", &sid(&account)), ("TargetUserName", &account),
        ("TargetDomainName", &"CORP"), ("TargetLogonId", &format!("{:#x}", rng.u32(..1 << 28))),
        ("LogonType", &rng.pick(&["3", "3", "3", "5", "2", "10"])), ("LogonProcessName", &"Kerberos"),
        ("AuthenticationPackageName", &rng.pick(&["Kerberos", "Negotiate", "NTLM"])),
        ("WorkstationName", &random::host(from)), ("LogonGuid", &format!("{{{}}}", uuid(rng))),
        ("TransmittedServices", &"-"), ("LmPackageName", &"-"), ("KeyLength", &0),
        ("ProcessId", &"0x0"), ("ProcessName", &"-"), ("IpAddress", &host_address(from)),
        ("IpPort", &rng.u16(49_152..)), ("ImpersonationLevel", &"%%1833"),
        ("VirtualAccount", &"%%1843"), ("TargetLinkedLogonId", &"0x0"), ("ElevatedToken", &"%%1842"),
    ];
    emit(day, host, time, Kind(Provider::Security, 4624, "Logon"), data)
}

/// Most scripts have run before, but for a line of their own.
fn script(day: &mut Day<'_>, host: &mut Host) -> Result<()> {
    let (time, rng) = (day.now(), &mut day.rng);
    let mut text = format!("$log = '{}'", temporary_file(rng, &host.account));
    let usual = &mut Rng::with_seed(day.runs.script.next(rng, 5_000, 6));
    for _ in 0..1 + usual.skewed(130) {
        let [variable, noun, option] = [(); 3].map(|()| Rng::with_seed(usual.skewed(900)).word());
        let verb = usual.pick(&["Get", "Get", "Set", "New", "Invoke", "Test", "Remove"]);
        let (noun, number) = (capitalised(noun), usual.skewed(5_000));
        text +=
            &format!("\r\n    ${variable} = {verb}-{noun} -{option} {number} -ErrorAction Stop");
    }
    #[rustfmt::skip]
    let data: &Data<'_> = &[
        ("MessageNumber", &1), ("MessageTotal", &1), ("ScriptBlockText", &text),
        ("ScriptBlockId", &uuid(rng)),
    ];
    emit(day, host, time, Kind(Provider::PowerShell, 4104, "Execute a Remote Command"), data)
}

fn sid(account: &str) -> String {
    let relative = account.bytes().fold(0, |sum, byte| (sum * 31 + u32::from(byte)) % 90_000);
    format!("S-1-5-21-1406382957-2871093346-3350917724-{}", 1_000 + relative)
}
