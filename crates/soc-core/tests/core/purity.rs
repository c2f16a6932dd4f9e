//! soc-core has no transport, async runtime, file, socket, process or clock of its own.

use std::path::Path;

use proc_macro2::{Spacing, TokenStream, TokenTree};

/// Adding a crate here is a claim that soc-core uses it for no I/O.
const PURE: &[&str] = &[
    "base64",
    "crc32fast",
    "foldhash",
    "hex",
    "ipnet",
    "jiff",
    "memchr",
    "miniz_oxide",
    "regex",
    "schemars",
    "serde",
    "serde_json",
    "serde_json_canonicalizer",
    "sha2",
    "strsim",
    "thiserror",
    "tld",
    "unicode-normalization",
    "unicode-security",
    "url",
];

/// Modules of `std` that reach the machine.
const IMPURE_MODULES: [&str; 6] = ["env", "fs", "io", "os", "process", "thread"];
/// All that may be named in `std::net` and `std::time`.
const PURE_ITEMS: [&str; 9] = [
    "AddrParseError",
    "Duration",
    "IpAddr",
    "Ipv4Addr",
    "Ipv6Addr",
    "SocketAddr",
    "SocketAddrV4",
    "SocketAddrV6",
    "SystemTime",
];
/// Associated functions that read the clock or the machine's time zone, whatever the type is called.
const IMPURE_FUNCTIONS: [&str; 3] = ["now", "system", "try_system"];
/// Methods of pure types that are not pure: those of `Path` and `Url`.
const IMPURE_METHODS: [&str; 11] = [
    "canonicalize",
    "exists",
    "is_dir",
    "is_file",
    "is_symlink",
    "metadata",
    "read_dir",
    "read_link",
    "socket_addrs",
    "symlink_metadata",
    "try_exists",
];
const IMPURE_WORDS: [&str; 5] = ["async", "eprint", "eprintln", "print", "println"];

/// The tokens of some source, so that macros' arguments count and comments and strings do not.
enum Token {
    Word(String),
    Separator,
    Group(Vec<Token>),
}

fn tokens(stream: TokenStream) -> Vec<Token> {
    let (mut found, mut trees) = (Vec::new(), stream.into_iter());
    while let Some(tree) = trees.next() {
        found.push(match tree {
            TokenTree::Group(group) => Token::Group(tokens(group.stream())),
            TokenTree::Punct(mark) if mark.as_char() == ':' && mark.spacing() == Spacing::Joint => {
                trees.next();
                Token::Separator
            }
            other => Token::Word(other.to_string().trim_start_matches("r#").to_owned()),
        });
    }
    found
}

/// The paths that begin at the first token, with the braces of a `use` multiplied out.
fn paths(tokens: &[Token]) -> Vec<String> {
    match tokens {
        [Token::Word(first), Token::Separator, rest @ ..] => {
            paths(rest).iter().map(|rest| format!("{first}::{rest}")).collect()
        }
        [Token::Word(last), ..] => vec![last.clone()],
        [Token::Group(inner), ..] => {
            let is_comma = |token: &Token| matches!(token, Token::Word(word) if word == ",");
            inner.split(is_comma).flat_map(paths).collect()
        }
        _ => Vec::new(),
    }
}

/// A module that is only partly pure must not be imported whole, as it could then be renamed.
fn is_impure(path: &str) -> bool {
    match path.split("::").collect::<Vec<_>>()[..] {
        ["std"] | ["std", "self" | "*" | "$" | "net" | "time"] => true,
        ["std", "net" | "time", item, ..] => !PURE_ITEMS.contains(&item),
        ["std", module, ..] => IMPURE_MODULES.contains(&module),
        [word] => IMPURE_WORDS.contains(&word),
        _ => false,
    }
}

fn impurities(tokens: &[Token]) -> Vec<String> {
    let mut found = Vec::new();
    for start in 0..tokens.len() {
        match &tokens[start..] {
            [Token::Group(inner), ..] => found.extend(impurities(inner)),
            [Token::Separator, Token::Word(name), ..] if IMPURE_FUNCTIONS.contains(&&**name) => {
                found.push(format!("::{name}"));
            }
            [Token::Word(name), Token::Group(_), ..]
            | [Token::Separator, Token::Word(name), ..]
                if IMPURE_METHODS.contains(&&**name) =>
            {
                found.push(name.clone())
            }
            rest => found.extend(paths(rest).into_iter().filter(|path| is_impure(path))),
        }
    }
    found
}

fn has_word(tokens: &[Token], wanted: &str) -> bool {
    tokens.iter().any(|token| match token {
        Token::Word(word) => word == wanted,
        Token::Group(inner) => has_word(inner, wanted),
        Token::Separator => false,
    })
}

fn impurities_in(source: &str) -> Vec<String> {
    let tokens = tokens(source.parse().unwrap());
    let mut found = impurities(&tokens);
    // `SystemTime::elapsed` reads the clock. `Context` has a method of that name which does not.
    if has_word(&tokens, "SystemTime") && has_word(&tokens, "elapsed") {
        found.push("elapsed".to_owned());
    }
    found
}

#[test]
fn it_depends_only_on_pure_crates() {
    let manifest: toml::Table = include_str!("../../Cargo.toml").parse().unwrap();
    assert!(!manifest.contains_key("target") && !manifest.contains_key("build-dependencies"));
    for name in manifest["dependencies"].as_table().unwrap().keys() {
        assert!(PURE.contains(&name.as_str()), "{name} is not known to be free of I/O");
    }
}

#[test]
fn its_source_reaches_for_no_io() {
    let mut read = 0;
    for entry in walkdir::WalkDir::new(Path::new(env!("CARGO_MANIFEST_DIR")).join("src")) {
        let path = entry.unwrap().into_path();
        if path.extension().is_some_and(|extension| extension == "rs") {
            let found = impurities_in(&std::fs::read_to_string(&path).unwrap());
            assert!(found.is_empty(), "{}: {found:?}", path.display());
            read += 1;
        }
    }
    assert!(read > 0);
}

#[test]
fn io_is_noticed_however_it_is_named() {
    for (source, expected) in [
        ("std::fs::read(path)", "std::fs::read"),
        ("::std :: r#fs :: read(path)", "std::fs::read"),
        ("use std::{fmt, fs as files};", "std::fs"),
        ("use std::{\n    sync::Arc,\n    process::{Command as Job},\n};", "std::process::Command"),
        ("format!(\"{}\", std::process::id())", "std::process::id"),
        ("std::path::Path::new(name).exists()", "exists"),
        ("paths.filter(Path::is_file)", "is_file"),
        ("use std as standard;", "std"),
        ("extern crate std as standard;", "std"),
        ("use std::{self as standard};", "std::self"),
        ("use std::*;", "std::*"),
        ("macro_rules! of { ($module:ident) => { std::$module::read } }", "std::$"),
        ("use std::net::{IpAddr, TcpListener as Door};", "std::net::TcpListener"),
        ("use std::net::ToSocketAddrs as _;", "std::net::ToSocketAddrs"),
        ("use std::net as network;", "std::net"),
        ("use std::net::*;", "std::net::*"),
        ("use std::os::unix::net::UnixStream;", "std::os::unix::net::UnixStream"),
        ("url.socket_addrs(|| None)", "socket_addrs"),
        ("use std::time::{Duration, Instant as Moment};", "std::time::Instant"),
        ("use std::time::SystemTime as Wall; Wall::now()", "::now"),
        ("SystemTime::UNIX_EPOCH.elapsed()", "elapsed"),
        ("use std::time::{self};", "std::time::self"),
        ("jiff::Zoned::now()", "::now"),
        ("use jiff::Timestamp as At; let read = <At>::now;", "::now"),
        ("TimeZone::system()", "::system"),
        ("pub async fn wait() {}", "async"),
    ] {
        assert_eq!(impurities_in(source), [expected], "{source}");
    }
}

#[test]
fn addresses_durations_and_prose_are_pure() {
    let source = r#"
        use std::{fmt, net::{IpAddr, Ipv4Addr}, time::Duration};
        /// Unlike `std::fs`, it reads nothing.
        fn age(cx: &Context, now: Time) -> &str { cx.now(); std::net::Ipv6Addr::LOCALHOST; "std::process" }
    "#;
    assert_eq!(impurities_in(source), [""; 0]);
}
