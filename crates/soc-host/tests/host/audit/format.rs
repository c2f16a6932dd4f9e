use hmac::{Hmac, KeyInit, Mac};

use super::*;

#[test]
fn a_record_has_the_documented_fields() {
    let dir = StateDir::new();
    dir.append(1);
    let names: Vec<_> = dir.records()[0].as_object().unwrap().keys().cloned().collect();
    assert_eq!(
        names.join(" "),
        "v seq ts event call_id principal tool target arguments result_ids authorized result_code \
         action_id approver command exit_code duration_ms key_id prev hash"
    );
}

#[test]
fn a_third_party_can_recompute_the_chain() {
    let mut dir = StateDir::new();
    dir.set_key("k");
    dir.append(3);
    let mut prev = "0".repeat(64);
    for (line, record) in lines(&dir.current()).iter().zip(dir.records()) {
        assert_eq!(record["prev"], prev);
        prev = hash_of(line);
        assert_eq!(record["hash"], prev);
        let mac = Hmac::<Sha256>::new_from_slice(&[b'k'; 32]).unwrap().chain_update(&prev);
        assert_eq!(record["mac"], hex::encode(mac.finalize().into_bytes()));
    }
    assert_eq!(dir.intact().head.unwrap().hash, prev);
}

#[test]
fn a_trail_in_the_released_format_verifies_and_goes_on() {
    let fixture = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../fixtures/released/v1");
    let mut dir = StateDir::with(json!({"key_file": "test.key", "keyed_from": 4}));
    dir.settings.resolve_paths(&fixture);
    fs::create_dir_all(dir.folder()).unwrap();
    for entry in fs::read_dir(fixture.join("state/audit")).unwrap().map(Result::unwrap) {
        fs::copy(entry.path(), dir.folder().join(entry.file_name())).unwrap();
    }
    let checkpoint = fs::read_to_string(fixture.join("checkpoint.json")).unwrap().parse().unwrap();

    dir.append(2);

    let found = dir.reader().verify(Some(&checkpoint)).unwrap();
    assert_eq!((found.fault, found.records, found.authenticated), (None, 8, 5));
}

#[test]
fn a_newer_format_is_not_called_intact() {
    let dir = StateDir::new();
    dir.append(2);
    dir.change_lines(|lines| lines[1] = forged(&lines[1], |record| record["v"] = 2.into()));
    assert_eq!(dir.fault(), Some((FaultKind::NewerFormat, 2)));
}

#[test]
fn settings_refuse_unknown_keys_and_zero_sizes() {
    let error = |value| serde_json::from_value::<AuditSettings>(value).unwrap_err().to_string();
    assert!(error(json!({"requierd": true})).contains("requierd"));
    assert!(error(json!({"rotate_mb": 0})).contains("nonzero"));
}
