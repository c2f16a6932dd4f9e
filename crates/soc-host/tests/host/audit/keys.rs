use soc_host::audit::AuditError;

use super::*;

fn keyed(records: usize) -> StateDir {
    let mut dir = StateDir::new();
    dir.set_key("k");
    dir.append(records);
    dir
}

fn strip_key(record: &mut Value) {
    record["key_id"] = Value::Null;
    record.as_object_mut().unwrap().shift_remove("mac");
}

#[test]
fn a_rewritten_chain_fails_under_the_key() {
    let dir = keyed(3);
    dir.change_lines(|lines| rewrite(lines, |record| record["tool"] = "list_sources".into()));
    assert_eq!(dir.fault(), Some((FaultKind::Edited, 1)));
}

#[test]
fn a_chain_rewritten_as_unkeyed_fails_even_once_the_server_has_added_to_it() {
    let dir = keyed(3);
    dir.change_lines(|lines| rewrite(lines, strip_key));
    dir.append(1);
    assert_eq!(dir.fault(), Some((FaultKind::Unkeyed, 1)));
}

#[test]
fn without_the_key_the_hashes_are_checked_and_the_rest_is_not_claimed() {
    let mut dir = keyed(3);
    dir.settings.key_file = None;
    let found = dir.intact();
    assert_eq!((found.records, found.keyed, found.authenticated), (3, 3, 0));
    dir.set_key("x");
    assert_eq!(dir.fault(), Some((FaultKind::OtherKey, 1)));
}

#[test]
fn a_key_added_later_vouches_for_the_older_records_too() {
    let mut dir = StateDir::new();
    dir.append(2);
    dir.set_key("k");
    dir.settings.keyed_from = 3.try_into().ok();
    assert_eq!(dir.fault(), Some((FaultKind::Unkeyed, 2)));
    dir.append(2);
    assert_eq!(dir.intact().authenticated, 2);

    dir.change_lines(|lines| {
        rewrite(&mut lines[..2], |record| record["authorized"] = false.into())
    });
    assert_eq!(dir.fault(), Some((FaultKind::Edited, 2)));
}

#[test]
fn a_process_without_the_trails_key_does_not_write() {
    let mut dir = StateDir::new();
    let unkeyed = dir.open();
    dir.set_key("k");
    dir.append(1);
    dir.set_key("x");
    for trail in [unkeyed, dir.open()] {
        assert!(trail.append(&event("refused")).is_err());
        assert!(trail.health().error.unwrap().contains("`key_file`"));
    }
    dir.set_key("k");
    assert_eq!(dir.intact().records, 1);
}

#[test]
fn the_key_changes_at_the_record_that_the_settings_name() {
    let mut dir = keyed(2);
    dir.set_key("x");
    dir.settings.keyed_from = 3.try_into().ok();
    dir.append(1);
    let found = dir.intact();
    assert_eq!((found.keyed, found.authenticated), (3, 1));
}

#[test]
fn a_missing_or_short_key_stops_the_start() {
    let mut dir = StateDir::new();
    dir.set_key("k");
    let path = dir.settings.key_file.clone().unwrap();
    let open = || AuditTrail::open(&dir.state(), &dir.settings);
    fs::write(&path, format!("short{:40}", "")).unwrap();
    assert!(matches!(open(), Err(AuditError::KeyLength(_))));
    fs::remove_file(&path).unwrap();
    assert!(matches!(open(), Err(AuditError::KeyUnreadable { .. })));
}
