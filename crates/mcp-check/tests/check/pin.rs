use serde_json::Value;
use sha2::{Digest, Sha256};
use tempfile::TempDir;

use crate::support::{path, stdio};

#[test]
fn a_change_is_shown_until_it_is_accepted() {
    let folder = TempDir::new().unwrap();
    let lock = path(&folder, "lock.json");
    let pin = ["pin", "--lock", &lock];
    stdio(&pin, "").fails(&[]).skips(&["pin"]).says("Pinned 5 tools");
    stdio(&pin, "").fails(&[]).skips(&[]);

    let changed = "--fault hidden-characters";
    for _ in 0..2 {
        stdio(&pin, changed)
            .fails(&["pin"])
            .says("/tools/search/description")
            .says("⟦U+202E⟧⟦U+E0041⟧+}");
    }
    stdio(&["security", "--lock", &lock], changed).fails(&["SEC-01.pin", "SEC-01.poison"]);
    stdio(&["pin", "--lock", &lock, "--update"], changed).fails(&[]).says("Accepted");
    stdio(&pin, changed).fails(&[]).skips(&[]);
    assert!(std::fs::read_to_string(&lock).unwrap().contains(r"\u009b\u202e\udb40\udc41"));
}

#[test]
fn prompts_are_pinned_with_their_text() {
    let folder = TempDir::new().unwrap();
    let lock = path(&folder, "lock.json");
    let (pin, update) = (["pin", "--lock", &lock], ["pin", "--lock", &lock, "--update"]);
    stdio(&pin, "").fails(&[]);
    stdio(&pin, "--prompt Read").fails(&["pin"]).says("/prompts/review: added");
    stdio(&update, "--prompt Read").fails(&[]).says("Pinned 5 tools and 1 prompt");
    stdio(&pin, "--prompt Delete").fails(&["pin"]).says("[-Read-]{+Delete+}");
    stdio(&["security", "--lock", &lock], "--prompt <system>")
        .fails(&["SEC-01.pin", "SEC-01.poison"]);
}

#[test]
fn a_prompt_that_varies_is_pinned_only_when_it_is_named() {
    let folder = TempDir::new().unwrap();
    let (lock, server) = (path(&folder, "lock.json"), "--prompt {calls}");
    stdio(&["pin", "--lock", &lock], server).fails(&["rug-pull"]).says("--varying-prompt");
    stdio(&["pin", "--lock", &lock, "--varying-prompt", "review"], server).fails(&[]);
    stdio(&["pin", "--lock", &lock], server).fails(&[]).skips(&[]);
}

#[test]
fn a_pin_from_before_prompts_still_holds_for_the_rest() {
    let folder = TempDir::new().unwrap();
    let lock = path(&folder, "lock.json");
    let pin = ["pin", "--lock", &lock];
    stdio(&pin, "").fails(&[]);
    let mut old: Value = serde_json::from_slice(&std::fs::read(&lock).unwrap()).unwrap();
    old["manifest"].as_object_mut().unwrap().remove("prompts").unwrap();
    let canonical = serde_json_canonicalizer::to_vec(&old["manifest"]).unwrap();
    old["sha256"] = hex::encode(Sha256::digest(canonical)).into();
    std::fs::write(&lock, old.to_string()).unwrap();

    stdio(&pin, "--prompt Read").fails(&[]).skips(&[]).says("made without prompts");
    stdio(&pin, "--prompt Read --description Other").fails(&["pin"]);
    stdio(&["pin", "--lock", &lock, "--update"], "--prompt Read").says("and 1 prompt");
    stdio(&pin, "--prompt Delete").fails(&["pin"]);
}

#[test]
fn a_rug_pull_is_caught_and_not_pinned() {
    let folder = TempDir::new().unwrap();
    let lock = path(&folder, "lock.json");
    stdio(&["pin", "--lock", &lock], "--fault rug-pull").fails(&["rug-pull"]).says("{+payroll +}");
    assert!(!std::fs::exists(lock).unwrap());
}

#[test]
fn a_damaged_pin_is_neither_trusted_nor_overwritten() {
    let folder = TempDir::new().unwrap();
    let lock = path(&folder, "lock.json");
    stdio(&["pin", "--lock", &lock], "").exits(0);
    let edited = std::fs::read_to_string(&lock).unwrap().replace("Get one", "Get any");
    std::fs::write(&lock, &edited).unwrap();
    stdio(&["pin", "--lock", &lock, "--update"], "").exits(2).says("hash does not match");
    assert_eq!(std::fs::read_to_string(&lock).unwrap(), edited);
}
