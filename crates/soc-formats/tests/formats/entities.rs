//! The rules by which a format finds entities. The samples in each format's file test its own.

use serde_json::{Value, json};
use soc_core::record::{Entity, Searchable};
use soc_formats::{Part, check_format};

use crate::support::{options, read, read_with};

const HEAD: &str = "name = 'acme'\nlabel = ''\nkind = 'alerts'\nrecognise = ['acme']\n";

fn sentinel(entities: impl IntoIterator<Item = Value>) -> String {
    json!({"SystemAlertId": "s-1", "Entities": Value::from_iter(entities).to_string()}).to_string()
}

/// The values of each thing, between spaces.
fn things(entities: &[Entity]) -> Vec<String> {
    let things = entities.chunk_by(|one, next| one.thing.is_some() && one.thing == next.thing);
    things.map(|all| Vec::from_iter(all.iter().map(|it| it.value.raw())).join(" ")).collect()
}

fn found_by(rules: &str, text: &str) -> Vec<String> {
    let own = options(json!({"definitions": [format!("{HEAD}{rules}")]}));
    things(&Searchable::from(read_with(text, &own).clean().alerts()[0]).entities())
}

#[test]
fn each_object_is_one_thing_however_the_record_is_saved() {
    let rules = "[[entity]]\nat = ['who']\nuser = ['name', 'sid', '{name}@{realm}']";
    let nested = r#"{"acme":1,"who":[{"name":"ann","realm":"a.example"},{"name":"bo","sid":"x"}]}"#;
    let dotted = r#"{"acme":1,"who.0.name":"ann","who.1.name":"bo","who.0.realm":"a.example","who.1.sid":"x"}"#;
    let table = "acme,Who.0.Name,Who.1.Name,Who.0.Realm,Who.1.SID\n1,ann,bo,a.example,x\n";
    for text in [nested, dotted, table] {
        assert_eq!(found_by(rules, text), ["ann ann@a.example", "bo x"], "{text}");
    }
}

#[test]
fn several_names_in_a_field_tie_nothing() {
    let rules = "[[entity]]\nuser = ['name', 'id', '{name}@{realm}']";
    let list = r#"{"acme":1,"name":["ann","bo"],"id":"u-1","realm":"a.example"}"#;
    let cell = "acme,name,id,realm\n1,\"[\"\"ann\"\",\"\"bo\"\"]\",u-1,a.example\n";
    for text in [list, cell] {
        assert_eq!(found_by(rules, text), ["ann", "bo", "u-1"], "{text}");
    }
}

#[test]
fn what_identifies_nothing_is_no_entity() {
    let rules =
        "[[entity]]\nseparate = true\nuser = ['v']\nip = ['w']\nhash = ['w']\nemail = ['w']";
    let values = ["S-1-0-0", "00000000-0000-0000-0000-000000000000", "N/A", "-", " ", "ann"];
    let text = json!({"acme": 1, "v": values, "w": ["soon", "0".repeat(32), "[::FFFF:192.0.2.1]"]});
    assert_eq!(found_by(rules, &text.to_string()), ["ann", "192.0.2.1"]);
}

#[test]
fn a_path_is_joined_as_its_folder_is_written() {
    let rules = "[[entity]]\nat = ['f']\nfile = ['{dir}/{name}']";
    let files = [(r"C:\", "a"), ("D:", "b"), ("/tmp", "c"), (r"\Device\d", "D")];
    let text = json!({"acme": 1, "f": files.map(|(dir, name)| json!({"dir": dir, "name": name}))});
    let paths = ["a", r"C:\a", "b", r"D:\b", "c", "/tmp/c", "d", r"\Device\d"];
    assert_eq!(found_by(rules, &text.to_string()), paths);
}

#[test]
fn a_hundred_thousand_entities_are_all_kept() {
    let hosts = (0..100_000).map(|n| json!({"Type": "host", "FQDN": n}));
    let outcome = read(sentinel(hosts.skip(1))).clean();
    let entities = Searchable::from(outcome.alerts()[0]).entities();
    assert!(entities.iter().any(|entity| entity.value.raw() == "99999"));
    assert!(entities.len() >= 99_999, "{}", entities.len());
}

#[test]
fn references_do_not_multiply_a_record() {
    let key = json!({"$id": "1", "Type": "registry-key", "Hive": "H", "Key": "k".repeat(100_000)});
    let value = |n| json!({"Type": "registry-value", "Name": n, "Key": {"$ref": "1"}});
    let circle = json!({"$id": "2", "Type": "process", "ParentProcess": {"$ref": "2"}});
    let outcome = read(sentinel([key, circle].into_iter().chain((1..500).map(value)))).clean();
    let bytes: usize = outcome.alerts()[0].entities.iter().map(|it| it.value.raw().len()).sum();
    assert!((200_000..2 << 20).contains(&bytes), "{bytes}");
}

#[test]
fn a_sources_fields_may_name_further_identifiers() {
    let fields = json!({"title": "what", "user": "who", "user_alias": "sid", "mail_address": "to"});
    let own = options(json!({"kind": "alerts", "fields": fields}));
    let outcome = read_with("what,who,sid,to\nx,ann,S-1-5-21-1-2-3-4,bo@a.example\n", &own).clean();
    let entities = Searchable::from(outcome.alerts()[0]).entities();
    assert_eq!(things(&entities), ["ann S-1-5-21-1-2-3-4", "bo@a.example"]);
}

const LOG: &str = "name = 'acme'\nlabel = ''\nkind = 'events'\nrecognise = ['acme']
fields = { time = ['acme'], user = ['to', 'by'], other_users = ['by'] }
aliases = { to = ['to_id'], by = ['by_id'] }";
const ROWS: &str = "acme,to,to_id,by,by_id
1741082400,ann,a-1,bo,b-1
1741082401,n/a,a-1,bo,b-1
1741082402,ann,S-1-0-0,bo,b-1
";

#[test]
fn an_events_aliases_are_its_first_users() {
    let outcome = read_with(ROWS, &options(json!({"definitions": [LOG]}))).clean();
    assert_eq!(outcome.values("user"), ["ann|bo", "bo", "ann|bo"]);
    assert_eq!(outcome.values("user_alias"), ["a-1", "b-1", ""]);
    assert_eq!(outcome.values("other_id"), ["b-1", "", "b-1"]);
}

#[test]
fn a_user_from_the_sources_fields_has_not_the_formats_aliases() {
    let own = options(json!({"definitions": [LOG], "format": "acme", "fields": {"user": "by"}}));
    assert_eq!(read_with(ROWS, &own).clean().values("user_alias"), ["", "", ""]);
    let error = check_format(&LOG.replace("to = [", "too = [")).unwrap_err();
    assert!(error.to_string().contains("no path of a host or user"), "{error}");
}

#[test]
fn a_rule_that_would_do_nothing_is_refused() {
    for (rules, words) in [
        ("[[entity]]\nusers = ['a']", "users"),
        ("[[entity]]\nat = ['a']", "needs a kind"),
        ("[[entity]]\nuser = ['{a']", "neither a path nor a template"),
        ("[[entity]]\nuser = ['a']\nrole = 'boss'", "boss"),
        ("roles = ['boss if a']", "is no role"),
        ("[[entity]]\nlike = 'nothing'", "nothing.toml"),
        ("[[entity]]\nlike = 'ocsf'\nuser = ['a']", "takes only `at`"),
    ] {
        let error = check_format(&format!("{HEAD}{rules}")).unwrap_err().to_string();
        assert!(error.contains(words), "{rules}: {error}");
    }
    let events = format!("{}[[entity]]\nuser = ['a']", HEAD.replace("alerts", "events"));
    assert!(check_format(&events).unwrap_err().to_string().contains("only for alerts"));
}

#[test]
fn a_store_can_ask_where_entities_stand() {
    let rules = "[[entity]]\nat = ['A.**']\nuser = ['Sid', '{b}@{c}']\nip = ['d']\nfile = ['e']";
    let own = options(json!({"definitions": [format!("{HEAD}{rules}")], "format": "acme"}));
    let paths = own.alert_mapping().unwrap().entity_paths(["A.In.Sid", "z.sid"].into_iter());
    let text = |part: &Part| format!("{}{{{}}}", part.before, part.paths.join("|"));
    let texts = paths.iter().map(|it| String::from_iter(it.composition.parts.iter().map(text)));
    assert_eq!(
        Vec::from_iter(texts).join(" "),
        "{a.sid} {a.b}@{a.c} {a.d} {a.e} {a.in.sid} {a.in.b}@{a.in.c} {a.in.d} {a.in.e}"
    );
    assert_eq!(paths[2].values(" [::FFFF:10.0.0.1]:80"), ["10.0.0.1"]);
}
