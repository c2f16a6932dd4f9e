//! Names that every network has, so that sharing one says nothing however few alerts are loaded.

use std::net::IpAddr;

use super::command::program;
use super::scope::account;
use crate::record::EntityKind;
use crate::text::Untrusted;
use crate::text::path::{file_name, same_folder};

const ACCOUNTS: &str = "system,local system,localsystem,local service,localservice,network service,\
    networkservice,anonymous logon,root,nobody,unknown,n/a";
/// `NT AUTHORITY` in the languages that translate it, as they do its accounts' names.
const AUTHORITIES: &str =
    "nt authority,nt-autorität,autorite nt,autoridade nt,nt instans,nt-myndighet,zarządzanie nt";
const HOSTS: &str = "localhost,localhost.localdomain,unknown,n/a";
const RESOLVERS: &str = "8.8.8.8,8.8.4.4,1.1.1.1,1.0.0.1,9.9.9.9,168.63.129.16,169.254.169.253";
/// Shells, and the programs that start everything else.
const PROGRAMS: &str = "cmd.exe,powershell.exe,pwsh.exe,conhost.exe,explorer.exe,svchost.exe,\
    services.exe,wininit.exe,winlogon.exe,userinit.exe,smss.exe,csrss.exe,lsass.exe,ntoskrnl.exe,\
    taskhostw.exe,dllhost.exe,rundll32.exe,wmiprvse.exe,system,sh,bash,dash,zsh,sudo,sshd,cron,\
    systemd,init,launchd";
/// Where those belong. A copy anywhere else is worth a look.
const SYSTEM_FOLDERS: [&str; 10] = [
    r"\windows\",
    r"\windows\system32\",
    r"\windows\syswow64\",
    r"\windows\system32\wbem\",
    r"\windows\system32\windowspowershell\v1.0\",
    r"\windows\syswow64\windowspowershell\v1.0\",
    r"\program files\powershell\7\",
    "/bin/",
    "/sbin/",
    "/lib/systemd/",
];
/// How the arguments start with which the system itself runs some of them.
const USUAL_ARGUMENTS: [(&str, &str); 7] = [
    ("svchost.exe", "-k "),
    ("conhost.exe", "0x"),
    ("dllhost.exe", "/processid:"),
    ("wmiprvse.exe", "-secured"),
    ("wmiprvse.exe", "-embedding"),
    ("sshd", "-d"),
    ("cron", "-f"),
];
/// MD5, SHA-1 and SHA-256 of an empty file.
const EMPTY_FILE: &str = "d41d8cd98f00b204e9800998ecf8427e,da39a3ee5e6b4b0d3255bfef95601890afd80709,\
    e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855";

fn is_in(list: &str, name: &str) -> bool {
    list.split(',').any(|own| own == name)
}

/// Whether the entity of this [key](crate::record::Entity::key) is one of those.
pub(crate) fn is_everywhere(kind: EntityKind, key: &Untrusted) -> bool {
    is_key_everywhere(kind, key.raw())
}

pub(super) fn is_key_everywhere(kind: EntityKind, key: &str) -> bool {
    is_well_known_sid(key)
        || key.bytes().all(|byte| matches!(byte, b'0' | b'-'))
        || match kind {
            EntityKind::User => is_in(ACCOUNTS, account(key)) || is_built_in_account(key),
            EntityKind::Host | EntityKind::Domain => is_in(HOSTS, key),
            EntityKind::Ip => is_in(RESOLVERS, key) || key.parse().is_ok_and(is_no_machine),
            EntityKind::Hash => is_in(EMPTY_FILE, key),
            EntityKind::Process | EntityKind::File => {
                is_system_program(key.trim_matches(['"', ' ']))
            }
            _ => false,
        }
}

/// Any SID but a domain's, a machine's or Entra ID's. Windows gives `S-1-5-18` for every machine.
pub(super) fn is_well_known_sid(key: &str) -> bool {
    let is_issued = ["s-1-5-21-", "s-1-12-1-"].iter().any(|issuer| key.starts_with(issuer));
    key.starts_with("s-1-") && (!is_issued || key.starts_with("s-1-5-21-0-0-0-"))
}

/// Whether it is an account of `NT AUTHORITY`.
pub(crate) fn is_built_in_account(key: &str) -> bool {
    key.split_once('\\').is_some_and(|(domain, _)| is_in(AUTHORITIES, domain))
}

/// Whether it is a system program's command line as the system writes it.
pub(crate) fn is_usual_command(key: &str) -> bool {
    let Some(path) = program(key).filter(|path| is_system_program(path)) else { return false };
    let rest = key.split_once(path).map_or("", |(_, rest)| rest.trim_start_matches(['"', ' ']));
    USUAL_ARGUMENTS.iter().any(|(name, start)| path.ends_with(name) && rest.starts_with(start))
}

/// Of the multicast groups, those that machines join to find each other.
fn is_no_machine(address: IpAddr) -> bool {
    let is_group = match address {
        IpAddr::V4(v4) => {
            matches!(v4.octets(), [224, 0, ..] | [239, 255, ..] | [255, 255, 255, 255])
        }
        IpAddr::V6(v6) => v6.is_multicast(),
    };
    address.is_loopback() || address.is_unspecified() || is_group
}

fn is_system_program(path: &str) -> bool {
    let name = file_name(path);
    let is_in_folder = |folder| same_folder(path, &format!("{folder}{name}")) == Some(true);
    is_in(PROGRAMS, name) && (name == path || SYSTEM_FOLDERS.into_iter().any(is_in_folder))
}
