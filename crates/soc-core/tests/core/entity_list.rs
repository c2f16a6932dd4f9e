//! Which entities a record has, and which of them are one thing.

use soc_core::port::Condition;
use soc_core::record::{Alert, Common, Entity, EntityKind, EntityRole, Event, Searchable};

/// The values of each thing, between spaces.
fn things<'r>(record: impl Into<Searchable<'r>>) -> Vec<String> {
    let mut things: Vec<(Option<u32>, String)> = Vec::new();
    for entity in record.into().entities() {
        match things.iter_mut().find(|(thing, _)| thing.is_some() && *thing == entity.thing) {
            Some((_, values)) => values.extend([" ", entity.value.raw()]),
            None => things.push((entity.thing, entity.value.raw().to_owned())),
        }
    }
    things.into_iter().map(|(_, values)| values).collect()
}

fn with_accounts(accounts: &[&[&str]]) -> Alert {
    let mut alert = Alert::new("A-1");
    for (names, thing) in accounts.iter().zip(0..) {
        for name in *names {
            let mut entity = Entity::new(EntityKind::User, name, EntityRole::Related);
            entity.thing = Some(thing);
            alert.entities.push(entity);
        }
    }
    alert
}

#[test]
fn two_accounts_of_one_name_stay_two() {
    let alert = with_accounts(&[&["admin", r"EAST\admin"], &["Admin", r"WEST\admin"]]);
    assert_eq!(things(&alert), ["admin", r"EAST\admin", r"WEST\admin"]);
}

#[test]
fn a_workgroup_is_no_domain() {
    let (name, sids) = (r"WORKGROUP\kim", ["S-1-5-21-1-1-1-1001", "S-1-5-21-2-2-2-1001"]);
    let alert = with_accounts(&[&[name, sids[0]], &[name, sids[1]]]);
    assert_eq!(things(&alert), [name, sids[0], sids[1]]);
}

#[test]
fn an_account_that_is_given_twice_is_one() {
    let sid = "S-1-5-21-1-2-3-4";
    let mut alert = with_accounts(&[&["kim", sid], &["kim", "k@a.example"], &[sid, "K@a.example"]]);
    alert.user = Some("KIM".into());
    assert_eq!(things(&alert), [format!("kim {sid} k@a.example")]);
}

#[test]
fn a_sid_that_every_machine_has_is_tied_to_none() {
    let alert = with_accounts(&[&["PC-1$", "S-1-5-18"], &["PC-2$", "S-1-5-18"]]);
    assert_eq!(things(&alert), ["PC-1$", "S-1-5-18", "PC-2$"]);
    assert_eq!(things(&with_accounts(&[&["PC-1$", "S-1-5-18"]])), ["PC-1$", "S-1-5-18"]);
}

#[test]
fn a_process_gives_its_program_its_files_and_its_line() {
    let cases: [(&str, &[&str], bool); 17] = [
        ("sshd", &["sshd"], false),
        (r#""notepad.exe""#, &["notepad.exe"], false),
        (r"C:\Program Files\A\a.exe", &["a.exe", r"C:\Program Files\A\a.exe"], false),
        (r"C:\Program Files\a.exe /s x/y", &["a.exe", r"C:\Program Files\a.exe"], true),
        (r#""C:\A B\a.exe" -f "C:\x\Run.PS1""#, &["a.exe", r"C:\A B\a.exe", "Run.PS1"], true),
        (r"rundll32 c:\t\b.dll,Start", &["rundll32", "b.dll"], true),
        ("/usr/bin/curl https://get.sh/m.sh?v=1|sh", &["curl", "/usr/bin/curl", "m.sh"], true),
        ("curl https://files.zip ann@b.sh", &["curl"], true),
        (r"cmd.exe /c del *.txt & dir C:\Users", &["cmd.exe"], true),
        ("$a = $b.log; console.log(1)", &[], true),
        ("tar xf a(1).zip {AB-CD}.tmp", &["tar", "a(1).zip", "{AB-CD}.tmp"], true),
        ("sh -c load(a.dll) [b.txt", &["sh", "a.dll", "b.txt"], true),
        (r#"open "C:\x\pay slip.pdf""#, &["open", "pay slip.pdf", "slip.pdf"], true),
        ("Get-Process -Name x", &[], true),
        (r"C:\Tools\x -in C:\a.txt", &["a.txt"], true),
        ("a.exe\nb.exe", &["a.exe", "b.exe"], false),
        (&format!("a.exe {}", "é".repeat(500)), &["a.exe"], false),
    ];
    for (process, names, has_line) in cases {
        let mut alert = Alert::new("A-1");
        alert.process = Some(process.into());
        let expected = Vec::from_iter(names.iter().copied().chain(has_line.then_some(process)));
        assert_eq!(things(&alert), expected, "{process}");
    }
}

#[test]
fn doubled_backslashes_are_single_ones() {
    let key = |value: &str| Entity::key_of(&value.into());
    assert_eq!(key(r"CORP\\Kim"), key(r"corp\kim"));
    assert_eq!(key(r"\\\\nas\\a.exe"), key(r"\\nas\a.exe"));
    assert_eq!(key(r"\\nas").raw(), r"\\nas");
    let mut event = Event::new("1", "2025-03-04T10:00:00Z".parse().unwrap());
    event.common.push(Common::User, r"CORP\\Kim");
    assert!(Condition::Entity(key(r"CORP\\Kim")).matches(&event));
}
