//! Lists the files in `formats/`, so that adding one touches no Rust.

use std::path::Path;
use std::{env, fs, io};

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed=formats");
    let mut entries = Vec::new();
    for file in fs::read_dir("formats")? {
        let name = file?.file_name();
        if let Some(stem) = name.to_str().and_then(|name| name.strip_suffix(".toml")) {
            let path = format!(r#"concat!(env!("CARGO_MANIFEST_DIR"), "/formats/{stem}.toml")"#);
            entries.push(format!("({stem:?}, include_str!({path}))"));
        }
    }
    entries.sort();
    let out = env::var_os("OUT_DIR").ok_or(io::ErrorKind::NotFound)?;
    fs::write(Path::new(&out).join("formats.rs"), format!("&[{}]", entries.join(",")))
}
