use std::os::unix::fs::{MetadataExt, symlink};

use rustix::process::{getegid, geteuid};
use soc_host::audit::{Access, AuditError};

use super::*;

fn modes(dir: &StateDir) -> Vec<String> {
    let paths = [dir.state(), dir.folder()].into_iter().chain(dir.files());
    paths.map(|path| format!("{:o}", fs::metadata(path).unwrap().mode() & 0o7777)).collect()
}

#[test]
fn files_are_for_their_owner_alone() {
    let dir = StateDir::with(json!({"rotate_mb": 1}));
    dir.append_large(6);
    assert_eq!(modes(&dir), ["700", "700", "600", "600"]);
}

#[test]
fn a_group_gets_the_folders_and_the_old_and_new_files() {
    let mut dir = StateDir::with(json!({"rotate_mb": 1}));
    dir.append_large(6);
    // Only root may give a file to a group that it is not in.
    let group = if geteuid().is_root() { 4_242 } else { getegid().as_raw() };
    dir.settings.group = Some(group.to_string());
    dir.append_large(5);
    assert_eq!(modes(&dir), ["710", "2770", "660", "660", "660"]);
    for path in [dir.state(), dir.folder()].into_iter().chain(dir.files()) {
        assert_eq!(fs::metadata(path).unwrap().gid(), group);
    }
}

#[test]
fn a_group_may_be_given_by_name() {
    let access =
        |group: &str| Access::new(&StateDir::with(json!({ "group": group })).settings).unwrap();
    let name = if cfg!(target_os = "linux") { "root" } else { "wheel" };
    assert_eq!(access(name), access("0"));
    assert_ne!(access(name), access("1"));
}

#[test]
fn an_unknown_group_stops_the_start() {
    let dir = StateDir::with(json!({"group": "no-such-group"}));
    let opened = AuditTrail::open(&dir.state(), &dir.settings);
    assert!(matches!(opened, Err(AuditError::UnknownGroup(_))));
}

#[test]
fn a_planted_link_is_not_followed() {
    let dir = StateDir::new();
    let elsewhere = dir.root.path().join("elsewhere");
    fs::create_dir_all(dir.folder()).unwrap();
    symlink(&elsewhere, dir.current()).unwrap();
    assert!(dir.open().append(&event("refused")).is_err());
    assert!(!elsewhere.exists());
}
