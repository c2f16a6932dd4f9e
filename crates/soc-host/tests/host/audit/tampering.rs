use soc_host::audit::Checkpoint;

use super::*;

fn after(change: impl FnOnce(&mut Vec<String>)) -> Option<(FaultKind, u64)> {
    let dir = StateDir::new();
    dir.append(5);
    dir.change_lines(change);
    dir.fault()
}

fn against(dir: &StateDir, checkpoint: &Checkpoint) -> Option<(FaultKind, u64)> {
    dir.reader().verify(Some(checkpoint)).unwrap().fault.map(|fault| (fault.kind, fault.seq))
}

#[test]
fn a_change_to_any_byte_names_its_record() {
    let mut dir = StateDir::new();
    dir.set_key("k");
    dir.append(3);
    let (bytes, lines) = (fs::read(dir.current()).unwrap(), lines(&dir.current()));
    for at in (0..=lines[1].len()).map(|offset| lines[0].len() + 1 + offset) {
        let mut changed = bytes.clone();
        changed[at] ^= 1;
        fs::write(dir.current(), changed).unwrap();
        assert_eq!(dir.fault(), Some((FaultKind::Edited, 2)), "byte {at}");
    }
}

#[test]
fn an_edit_that_was_hashed_anew_is_named() {
    for (index, seq) in (0..4).zip(1..) {
        for (field, value) in [("authorized", json!(false)), ("prev", json!("f".repeat(64)))] {
            let edit = |lines: &mut Vec<String>| {
                lines[index] = forged(&lines[index], |record| record[field] = value);
            };
            assert_eq!(after(edit), Some((FaultKind::Edited, seq)), "{field}");
        }
    }
}

#[test]
fn a_field_added_behind_the_hash_is_an_edit() {
    let add = |lines: &mut Vec<String>| {
        lines[4].pop();
        lines[4].push_str(r#","authorized":false}"#);
    };
    assert_eq!(after(add), Some((FaultKind::Edited, 5)));
}

#[test]
fn a_removed_record_is_named() {
    for (index, seq) in (0..4).zip(1..) {
        assert_eq!(after(|lines| drop(lines.remove(index))), Some((FaultKind::Removed, seq)));
    }
    assert_eq!(after(Vec::clear), Some((FaultKind::Empty, 1)));
    assert_eq!(StateDir::new().fault(), Some((FaultKind::Empty, 1)));
}

#[test]
fn an_inserted_line_is_named() {
    let inserted = Some((FaultKind::Inserted, 3));
    assert_eq!(after(|lines| lines.insert(2, "{}".into())), inserted);
    assert_eq!(after(|lines| lines.insert(2, lines[0].clone())), inserted);
    assert_eq!(after(|lines| lines.insert(2, lines[1].clone())), inserted);
    let well_made = |line: &str| forged(line, |record| record["tool"] = "isolate_host".into());
    assert_eq!(after(|lines| lines.insert(2, well_made(&lines[2]))), inserted);
}

#[test]
fn a_reordered_record_is_named() {
    assert_eq!(after(|lines| lines.swap(0, 1)), Some((FaultKind::Reordered, 1)));
    assert_eq!(after(|lines| lines.swap(1, 4)), Some((FaultKind::Reordered, 2)));
}

#[test]
fn a_planted_file_is_named_safely() {
    let dir = StateDir::new();
    dir.append(1);
    fs::write(dir.folder().join("x\u{1b}[2J.jsonl"), "{}\n").unwrap();
    assert_eq!(
        dir.reader().verify(None).unwrap().fault.unwrap().to_string(),
        "a line was inserted where record 1 belongs (x⟦U+001B⟧[2J.jsonl, line 1)"
    );
}

#[test]
fn only_a_checkpoint_shows_a_cut_tail() {
    let dir = StateDir::new();
    dir.append(5);
    let checkpoint = dir.intact().head.unwrap().to_string().parse().unwrap();
    dir.append(1);
    assert_eq!(against(&dir, &checkpoint), None);
    dir.change_lines(|lines| lines.truncate(3));
    assert_eq!(dir.fault(), None);
    assert_eq!(against(&dir, &checkpoint), Some((FaultKind::CutTail, 4)));
}

#[test]
fn only_a_checkpoint_shows_that_an_unkeyed_chain_was_rewritten() {
    let dir = StateDir::new();
    dir.append(3);
    let checkpoint = dir.intact().head.unwrap();
    dir.change_lines(|lines| rewrite(lines, |record| record["tool"] = "list_sources".into()));
    assert_eq!(dir.fault(), None);
    assert_eq!(against(&dir, &checkpoint), Some((FaultKind::Rewritten, 3)));
}

#[test]
fn old_files_may_go_only_as_far_as_the_settings_say() {
    let mut dir = StateDir::with(json!({"rotate_mb": 1}));
    dir.append_large(11);
    let checkpoints: Vec<Checkpoint> =
        dir.records().iter().map(|record| record.to_string().parse().unwrap()).collect();
    fs::remove_file(&dir.files()[0]).unwrap();
    assert_eq!(dir.fault(), Some((FaultKind::Removed, 1)));

    dir.settings.kept_from = 6.try_into().ok();
    assert_eq!(against(&dir, &checkpoints[4]), None);
    assert_eq!(against(&dir, &checkpoints[3]), Some((FaultKind::Removed, 4)));
    let other = json!({"seq": 5, "hash": "f".repeat(64)}).to_string().parse().unwrap();
    assert_eq!(against(&dir, &other), Some((FaultKind::Rewritten, 5)));

    fs::remove_file(&dir.files()[0]).unwrap();
    assert_eq!(dir.fault(), Some((FaultKind::Removed, 6)));
}
