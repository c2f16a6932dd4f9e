//! A real OpenSearch cluster on free loopback ports.

use std::fs::{self, File};
use std::os::unix::fs::{MetadataExt, PermissionsExt, chown};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::install;
use crate::project::{root, run};

/// OpenSearch does not run as root, so root runs it as this user and group.
const NOBODY: u32 = 65_534;
const TIMEOUT: Duration = Duration::from_mins(10);

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Version {
    /// 2.19, as inside Wazuh 4.14.
    OfWazuh,
    Newest,
}

/// Its nodes stop when this is dropped.
pub(crate) struct Cluster {
    nodes: Vec<Node>,
    agent: ureq::Agent,
    url: String,
    folder: TempDir,
}

struct Node {
    child: Child,
    folder: PathBuf,
}

impl Cluster {
    /// Starts the nodes with these JVM options. The first is the manager and takes the requests.
    pub(crate) fn start(version: Version, nodes: usize, jvm_options: &str) -> Result<Self> {
        let mut prefix = match version {
            // Its security manager is gone from later versions of Java.
            Version::OfWazuh => {
                install::conda("opensearch-2", &["opensearch=2.19.1", "openjdk=21"])?
            }
            Version::Newest => install::conda("opensearch", &["opensearch=3.5.0"])?,
        };
        fs::create_dir_all(prefix.join("libexec/opensearch/plugins"))?;
        let folder = tempfile::tempdir()?;
        fs::set_permissions(folder.path(), fs::Permissions::from_mode(0o755))?;
        let user = (folder.path().metadata()?.uid() == 0).then_some(NOBODY);
        if user.is_some() && !is_open_to_all(&prefix) {
            let copy = folder.path().join("prefix");
            run(Command::new("cp").arg("-a").arg(&prefix).arg(&copy))?;
            run(Command::new("chmod").args(["-R", "a+rX"]).arg(&copy))?;
            prefix = copy;
        }
        let config = ureq::Agent::config_builder().proxy(None).http_status_as_error(false);
        let agent = config.timeout_global(Some(TIMEOUT)).build().into();
        let mut cluster = Self { nodes: Vec::new(), agent, url: String::new(), folder };
        // Without `seed_hosts` a node would look for others on the usual ports.
        let mut role =
            "discovery.seed_hosts: []\ncluster.initial_cluster_manager_nodes: [node0]".to_owned();
        for number in 0..nodes {
            let own = cluster.folder.path().join(format!("node{number}"));
            let settings = format!("node.name: node{number}\n{role}");
            let mut node = Node::start(&prefix, own, user, &settings, jvm_options)?;
            let (http, transport) = (node.address("http")?, node.address("transport")?);
            if number == 0 {
                cluster.url = format!("http://{http}");
                role = format!("discovery.seed_hosts: ['{transport}']\nnode.roles: [data]");
            }
            cluster.nodes.push(node);
        }
        cluster.wait_for(&format!("wait_for_nodes={nodes}"))?;
        Ok(cluster)
    }

    /// The URL of the first node, with no path.
    pub(crate) fn url(&self) -> &str {
        &self.url
    }

    pub(crate) fn send(&self, method: &str, path: &str, body: &str) -> Result<Value> {
        let request =
            ureq::http::Request::builder().method(method).uri(format!("{}/{path}", self.url));
        let mut reply =
            self.agent.run(request.header("Content-Type", "application/json").body(body)?)?;
        let text = reply.body_mut().read_to_string()?;
        ensure!(reply.status().is_success(), "{method} /{path}: {text}");
        Ok(serde_json::from_str(&text)?)
    }

    /// Waits until its health meets this condition.
    pub(crate) fn wait_for(&self, condition: &str) -> Result<()> {
        let path = format!("_cluster/health?{condition}&timeout=9m&cluster_manager_timeout=9m");
        self.send("GET", &path, "").map(drop)
    }

    /// Makes an index in which strings are keywords, as in Wazuh's, and fills it with these lines.
    pub(crate) fn load(
        &self,
        index: &str,
        shards: u32,
        lines: impl Iterator<Item = Result<String>>,
    ) -> Result<()> {
        let mappings = fs::read_to_string(root().join("fixtures/opensearch/wazuh-style.json"))?;
        let settings = json!({
            "number_of_shards": shards, "number_of_replicas": 0, "refresh_interval": -1,
            "translog.durability": "async",
        });
        self.send("PUT", index, &format!(r#"{{"settings": {settings}, "mappings": {mappings}}}"#))?;
        self.add(lines.map(|line| Ok((index.to_owned(), line?))))
    }

    /// Puts each document into its index, and makes them searchable.
    pub(crate) fn add(&self, all: impl Iterator<Item = Result<(String, String)>>) -> Result<()> {
        let action = |(index, line)| format!("{{\"index\":{{\"_index\":\"{index}\"}}}}\n{line}\n");
        let mut actions = all.map(|it| it.map(action)).peekable();
        while actions.peek().is_some() {
            let batch = actions.by_ref().take(5_000).collect::<Result<String>>()?;
            let errors = self.send("POST", "_bulk?filter_path=items.*.error", &batch)?;
            ensure!(errors == json!({}), "documents were refused: {:.500}", errors.to_string());
        }
        self.send("POST", "_refresh", "").map(drop)
    }

    /// The id of the first node's process.
    pub(crate) fn process(&self) -> Option<u32> {
        self.nodes.first().map(|node| node.child.id())
    }

    /// Kills the node that was started last, without warning.
    pub(crate) fn kill_last_node(&mut self) {
        self.nodes.pop();
    }
}

fn is_open_to_all(folder: &Path) -> bool {
    folder.ancestors().all(|one| one.metadata().is_ok_and(|it| it.mode() & 0o005 == 0o005))
}

impl Node {
    fn start(
        prefix: &Path,
        folder: PathBuf,
        user: Option<u32>,
        settings: &str,
        jvm_options: &str,
    ) -> Result<Self> {
        let (home, own) = (prefix.join("libexec/opensearch"), folder.display());
        fs::create_dir(&folder)?;
        // The shipped options choose a garbage collector, and write logs beside the program.
        let shipped = fs::read_to_string(home.join("config/jvm.options"))?;
        let is_kept = |line: &&str| !["G1", "logs/", "HeapDump"].iter().any(|it| line.contains(it));
        let options: Vec<_> =
            shipped.lines().filter(is_kept).chain(jvm_options.split(' ')).collect();
        // Only G1 collects garbage when the real-memory breaker trips. Under another collector a
        // heap full of garbage would refuse every request from then on.
        let settings = format!(
            "{settings}\nnetwork.host: 127.0.0.1\nhttp.port: 0\ntransport.port: 0\nnode.portsfile: true\n\
             path.data: '{own}/data'\npath.logs: '{own}/logs'\n\
             cluster.routing.allocation.disk.threshold_enabled: false\n\
             indices.query.bool.max_clause_count: 1024\n\
             indices.breaker.total.use_real_memory: false\n"
        );
        for name in ["config", "tmp"] {
            fs::create_dir(folder.join(name))?;
        }
        fs::write(folder.join("config/jvm.options"), options.join("\n"))?;
        fs::write(folder.join("config/opensearch.yml"), settings)?;
        fs::copy(home.join("config/log4j2.properties"), folder.join("config/log4j2.properties"))?;
        let log = File::create(folder.join("output"))?;
        let mut command = Command::new(home.join("bin/opensearch"));
        if let Some(user) = user {
            for entry in walkdir::WalkDir::new(&folder) {
                chown(entry?.path(), Some(user), Some(user))?;
            }
            command.uid(user).gid(user);
        }
        command
            .current_dir(&folder)
            .env("OPENSEARCH_JAVA_HOME", prefix.join("lib/jvm"))
            .env("OPENSEARCH_PATH_CONF", folder.join("config"))
            .env("OPENSEARCH_TMPDIR", folder.join("tmp"))
            .env_remove("OPENSEARCH_JAVA_OPTS");
        let child = command.stdin(Stdio::null()).stdout(log.try_clone()?).stderr(log).spawn();
        Ok(Self { child: child.context("cannot start OpenSearch")?, folder })
    }

    /// Waits until it says where it listens.
    fn address(&mut self, service: &str) -> Result<String> {
        let started = Instant::now();
        loop {
            if let Ok(ports) = fs::read_to_string(self.folder.join(format!("logs/{service}.ports")))
            {
                return Ok(ports.lines().next().context("OpenSearch names no port")?.to_owned());
            }
            ensure!(
                self.child.try_wait()?.is_none() && started.elapsed() < TIMEOUT,
                "OpenSearch did not start:\n{}",
                fs::read_to_string(self.folder.join("output"))?
            );
            std::thread::sleep(Duration::from_millis(100));
        }
    }
}

impl Drop for Node {
    fn drop(&mut self) {
        // Either fails only if the process has ended already.
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
