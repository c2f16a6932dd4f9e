//! A real nginx on a free loopback port, with a certificate made for it.

use std::fs;
use std::net::{Ipv4Addr, TcpListener};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use tempfile::TempDir;

use crate::install;
use crate::project::root;
use crate::server::HttpServer;

/// What a `server` block needs to know.
pub(super) struct VirtualHost {
    /// For `listen`: 127.0.0.1 and a free port.
    pub(super) address: String,
    /// A certificate for 127.0.0.1 and `localhost`, in PEM.
    pub(super) certificate: PathBuf,
    pub(super) key: PathBuf,
}

/// It stops when this is dropped.
pub(super) struct Nginx {
    child: Child,
    address: String,
    folder: TempDir,
}

impl Nginx {
    pub(super) fn install() -> Result<PathBuf> {
        install::conda("nginx", &["nginx=1.31.1", "openssl=3"])
    }

    /// Starts nginx with what `configure` gives inside its `http` block, and waits until it listens.
    pub(super) fn start(configure: impl FnOnce(&VirtualHost) -> Result<String>) -> Result<Self> {
        let prefix = Self::install()?;
        let folder = tempfile::tempdir()?;
        let file = |name| folder.path().join(name);
        make_certificates(&prefix.join("bin/openssl"), folder.path())?;
        let address = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?.local_addr()?.to_string();
        let site = VirtualHost { address, certificate: file("site.pem"), key: file("site.key") };
        let temporary = ["client_body", "proxy", "fastcgi", "scgi", "uwsgi"]
            .map(|kind| format!("{kind}_temp_path {kind};\n"))
            .concat();
        // One process, so that killing it leaves no worker behind. `user` is read only by root, for
        // whom the default would be a group that Debian lacks.
        let configuration = format!(
            "daemon off;\nmaster_process off;\nuser root;\n\
             pid nginx.pid;\nerror_log error.log;\nevents {{}}\n\
             http {{\naccess_log off;\n{temporary}{}\n}}\n",
            configure(&site)?
        );
        fs::write(file("nginx.conf"), configuration)?;
        let child = Command::new(prefix.join("sbin/nginx"))
            .args(["-e", "error.log", "-c", "nginx.conf", "-p"])
            .arg(folder.path())
            .stdin(Stdio::null())
            .spawn()?;
        let mut nginx = Self { child, address: site.address, folder };
        let started = Instant::now();
        // nginx writes this file once it has bound the port.
        while !nginx.folder.path().join("nginx.pid").exists() {
            let waiting =
                nginx.child.try_wait()?.is_none() && started.elapsed() < Duration::from_mins(1);
            ensure!(waiting, "nginx did not start; it has said why above");
            std::thread::sleep(Duration::from_millis(20));
        }
        Ok(nginx)
    }

    /// Its HTTPS URL, with no path.
    pub(super) fn url(&self) -> String {
        format!("https://{}", self.address)
    }

    /// The authority that signed its certificate, in PEM.
    pub(super) fn ca_file(&self) -> PathBuf {
        self.folder.path().join("ca.pem")
    }
}

impl Drop for Nginx {
    fn drop(&mut self) {
        // Either fails only if the process has ended already.
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

/// Makes a CA and a leaf, because rustls rejects a CA certificate as a server's.
fn make_certificates(openssl: &Path, folder: &Path) -> Result<()> {
    let common = "req -quiet -x509 -days 2 -noenc -newkey ec -pkeyopt ec_paramgen_curve:P-256";
    let authority = "-subj /CN=test-authority -keyout ca.key -out ca.pem";
    let site = "-subj /CN=localhost -keyout site.key -out site.pem -CA ca.pem -CAkey ca.key \
        -addext basicConstraints=CA:FALSE -addext subjectAltName=IP:127.0.0.1,DNS:localhost";
    for own in [authority, site] {
        let arguments = common.split(' ').chain(own.split(' '));
        let output = Command::new(openssl).args(arguments).current_dir(folder).output()?;
        ensure!(output.status.success(), "openssl: {}", String::from_utf8_lossy(&output.stderr));
    }
    Ok(())
}

/// `examples/nginx.conf`, with only its addresses and its certificate changed.
pub(super) fn example(site: &VirtualHost, server: &HttpServer) -> Result<String> {
    let shipped = fs::read_to_string(root().join("examples/nginx.conf"))?;
    [
        ("listen 443", format!("listen {}", site.address)),
        ("/etc/ssl/soc.example.com.pem", site.certificate.display().to_string()),
        ("/etc/ssl/private/soc.example.com.key", site.key.display().to_string()),
        ("http://127.0.0.1:8000", server.url().trim_end_matches("/mcp").to_owned()),
    ]
    .iter()
    .try_fold(shipped, |text, (old, new)| replace(&text, old, new))
}

pub(super) fn replace(text: &str, old: &str, new: &str) -> Result<String> {
    ensure!(text.matches(old).count() == 1, "examples/nginx.conf should hold `{old}` once");
    Ok(text.replace(old, new))
}
