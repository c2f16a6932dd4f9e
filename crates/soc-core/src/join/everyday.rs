//! Names that every network has, so that sharing one says nothing however few alerts are loaded.

use std::net::IpAddr;

use super::account;
use crate::record::EntityKind;
use crate::text::Untrusted;

const ACCOUNTS: &str = "system,local system,localsystem,local service,localservice,network service,\
    networkservice,anonymous logon,root,nobody,unknown,n/a";
const HOSTS: &str = "localhost,localhost.localdomain,unknown,n/a";
const RESOLVERS: &str = "8.8.8.8,8.8.4.4,1.1.1.1,1.0.0.1,9.9.9.9,168.63.129.16,169.254.169.253";
/// Shells, and the programs that start everything else.
const PROGRAMS: &str = "cmd.exe,powershell.exe,pwsh.exe,conhost.exe,explorer.exe,svchost.exe,\
    services.exe,wininit.exe,winlogon.exe,userinit.exe,smss.exe,csrss.exe,lsass.exe,ntoskrnl.exe,\
    taskhostw.exe,dllhost.exe,rundll32.exe,wmiprvse.exe,system,sh,bash,dash,zsh,sudo,sshd,cron,\
    systemd,init,launchd";
/// Where those belong. A copy anywhere else is worth a look.
const SYSTEM_FOLDERS: &str = r"\windows,\windows\system32,\windows\syswow64,\windows\system32\wbem,\windowspowershell\v1.0,\powershell\7";
const UNIX_FOLDERS: &str = "/bin,/sbin,/usr/bin,/usr/sbin,/lib/systemd,/usr/lib/systemd";
/// MD5, SHA-1 and SHA-256 of an empty file.
const EMPTY_FILE: &str = "d41d8cd98f00b204e9800998ecf8427e,da39a3ee5e6b4b0d3255bfef95601890afd80709,\
    e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855";

fn is_in(list: &str, name: &str) -> bool {
    list.split(',').any(|own| own == name)
}

/// Whether the entity of this [key](crate::record::Entity::key) is one of those.
pub(crate) fn is_everywhere(kind: EntityKind, key: &Untrusted) -> bool {
    let key = key.raw();
    let is_built_in_sid = key.starts_with("s-1-")
        && !["s-1-5-21-", "s-1-12-1-"].iter().any(|domain| key.starts_with(domain));
    is_built_in_sid
        || key.bytes().all(|byte| matches!(byte, b'0' | b'-'))
        || match kind {
            EntityKind::User => is_in(ACCOUNTS, account(key)),
            EntityKind::Host | EntityKind::Domain => is_in(HOSTS, key),
            EntityKind::Ip => is_in(RESOLVERS, key) || key.parse().is_ok_and(is_no_machine),
            EntityKind::Hash => is_in(EMPTY_FILE, key),
            EntityKind::Process | EntityKind::File => {
                is_system_program(key.trim_matches(['"', ' ']))
            }
            _ => false,
        }
}

fn is_no_machine(address: IpAddr) -> bool {
    let is_broadcast = matches!(address, IpAddr::V4(v4) if v4.is_broadcast());
    address.is_loopback() || address.is_unspecified() || address.is_multicast() || is_broadcast
}

fn is_system_program(path: &str) -> bool {
    let Some((folder, name)) = path.rsplit_once(['\\', '/']) else { return is_in(PROGRAMS, path) };
    let is_at_home =
        is_in(UNIX_FOLDERS, folder) || SYSTEM_FOLDERS.split(',').any(|own| folder.ends_with(own));
    is_at_home && is_in(PROGRAMS, name)
}
