//! A collection on medallion, OASIS's own TAXII 2.1 server, with pages of five.

use std::fs;
use std::net::{Ipv4Addr, TcpListener, TcpStream};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::{Value, json};
use tempfile::TempDir;

use super::{SECRET, User};
use crate::install;

const MEDIA_TYPE: &str = "application/taxii+json;version=2.1";
const CREATED: &str = "2026-01-01T00:00:00.000Z";

pub(super) fn run(binary: &Path) -> Result<()> {
    let server = Medallion::start()?;
    let user_of = |collection: &str| {
        let account = "username = 'ann'\npassword_env = 'SECRET'";
        let place = format!("url = '{}'\ncollection = '{collection}'", server.root);
        User::new(binary, &format!("service = 'taxii'\n{place}\n{account}"))
    };
    let mut user = user_of("open")?;
    user.syncs("an empty collection", json!({"records": 0}))?;

    // All of one request get the same time, so the pages end in ties.
    let mut objects: Vec<_> = (0..12).map(|number| indicator(number, number, CREATED)).collect();
    let family = json!({"type": "malware", "id": "malware--1", "name": "Loader"});
    let link = json!({"type": "relationship", "id": "relationship--1", "relationship_type": "indicates",
        "source_ref": "indicator--11", "target_ref": "malware--1"});
    objects.extend([family, link].map(|object| stamped(object, CREATED)));
    server.add(&objects)?;
    user.syncs("three pages", json!({"added": 12, "requests": 4}))?;
    user.syncs("nothing new", json!({"added": 0, "updated": 0, "records": 12}))?;
    let listed = user.intel("host-11.example.net")?;
    ensure!(listed.get("malware") == Some(&json!("Loader")), "its malware is lost: {listed}");

    let later = "2026-01-02T00:00:00.000Z";
    let mut revoked = indicator(1, 1, later);
    revoked.as_object_mut().map(|fields| fields.insert("revoked".into(), true.into()));
    server.add(&[indicator(0, 100, later), revoked, indicator(12, 12, later)])?;
    user.syncs("changes", json!({"added": 1, "updated": 1, "removed": 1, "is_full_read": false}))?;
    user.finds("host-100.example.net", "host-0.example.net")?;
    user.finds("host-12.example.net", "host-1.example.net")?;

    server.send("DELETE", "indicator--2/", String::new())?;
    fs::remove_file(user.copy()?.join("state.json"))?;
    user.syncs("a deletion", json!({"added": 0, "removed": 1, "is_full_read": true}))?;
    user.secret = "a-wrong-password";
    user.syncs("a wrong password", json!({"cause": "bad_key"}))?;
    user.finds("host-3.example.net", "host-2.example.net")?;
    user_of("closed")?.syncs("a closed collection", json!({"cause": "no_permission"}))?;
    user_of("other")?.syncs("an unknown collection", json!({"cause": "settings"}))
}

fn indicator(id: u32, host: u32, modified: &str) -> Value {
    let pattern = format!("[domain-name:value = 'host-{host}.example.net']");
    let object = json!({"type": "indicator", "id": format!("indicator--{id}"), "pattern": pattern,
        "pattern_type": "stix", "valid_from": CREATED});
    stamped(object, modified)
}

fn stamped(mut object: Value, modified: &str) -> Value {
    let stamps = [("spec_version", "2.1"), ("created", CREATED), ("modified", modified)];
    if let Some(fields) = object.as_object_mut() {
        fields.extend(stamps.map(|(name, value)| (name.into(), value.into())));
    }
    object
}

/// It stops when this is dropped.
struct Medallion {
    child: Child,
    root: String,
    _folder: TempDir,
}

impl Medallion {
    fn start() -> Result<Self> {
        let python = install::python_with("medallion", "xtask/medallion/requirements.txt")?;
        let folder = tempfile::tempdir()?;
        let collection = |id: &str, can_read: bool| {
            json!({"id": id, "title": id, "can_read": can_read, "can_write": true,
                "media_types": [], "objects": [], "manifest": []})
        };
        let data = json!({"/discovery": {"title": "Test"}, "root": {
            "information": {"title": "Test", "versions": [MEDIA_TYPE], "max_content_length": 1 << 20},
            "status": [], "collections": [collection("open", true), collection("closed", false)]}});
        let config = json!({"users": {"ann": SECRET}, "taxii": {"max_page_size": 5}, "backend": {
            "module": "medallion.backends.memory_backend", "module_class": "MemoryBackend",
            "filename": "data.json"}});
        fs::write(folder.path().join("data.json"), data.to_string())?;
        fs::write(folder.path().join("config.json"), config.to_string())?;
        let address = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?.local_addr()?;
        let log = folder.path().join("log");
        let child = Command::new(python)
            .args(["-m", "medallion.scripts.run", "--host", "127.0.0.1", "--port"])
            .args([&address.port().to_string(), "config.json"])
            .current_dir(&folder)
            .stdin(Stdio::null())
            .stdout(Stdio::null())
            .stderr(fs::File::create(&log)?)
            .spawn()?;
        let mut server = Self { child, root: format!("http://{address}/root"), _folder: folder };
        let started = Instant::now();
        while TcpStream::connect(address).is_err() {
            let waiting =
                server.child.try_wait()?.is_none() && started.elapsed() < Duration::from_mins(1);
            ensure!(waiting, "medallion did not start:\n{}", fs::read_to_string(&log)?);
            std::thread::sleep(Duration::from_millis(20));
        }
        Ok(server)
    }

    fn add(&self, objects: &[Value]) -> Result<()> {
        self.send("POST", "", json!({ "objects": objects }).to_string())
    }

    fn send(&self, method: &str, below: &str, body: String) -> Result<()> {
        let request = ureq::http::Request::builder()
            .method(method)
            .uri(format!("{}/collections/open/objects/{below}", self.root))
            .header("Accept", MEDIA_TYPE)
            .header("Content-Type", MEDIA_TYPE)
            .header("Authorization", format!("Basic {}", STANDARD.encode(format!("ann:{SECRET}"))))
            .body(body)?;
        ureq::Agent::from(ureq::Agent::config_builder().proxy(None).build()).run(request)?;
        Ok(())
    }
}

impl Drop for Medallion {
    fn drop(&mut self) {
        // Either fails only if the process has ended already.
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
