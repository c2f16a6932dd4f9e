//! The files of `cargo xtask dist`, made around the tests' build of the program.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use super::{User, unpack};
use crate::dist::{self, Home, Release, bundle, wheel};
use crate::install;
use crate::project::{self, root};

/// With the features that the workspace's build has, cargo finds nothing to compile.
const AS_TESTED: [&str; 4] =
    ["--profile", "dev", "--features", "mcp-check/testbed,soc-poll/stand-in"];

pub(super) fn every_form_answers(outside: &Path, pipx: &Path) -> Result<()> {
    let home = Home { repository: Some("OWNER/NAME".to_owned()), pypi: true };
    let (target, folder) = (outside.join("target"), outside.join("dist"));
    let flags =
        [AS_TESTED.as_slice(), &["--compatibility", "linux", "--compression-level", "1"]].concat();
    let wheel = wheel::build(&home, &flags, &target, &folder)?;
    let binary = wheel::program(&wheel, &outside.join("wheel"))?;
    // Its symbols are a third of it, and slow to pack.
    project::run(Command::new("strip").arg(&binary))?;
    let release = dist::complete(&home, wheel, &binary)?;
    a_newer_glibc_is_refused(&home, &target)?;

    let mut checksums = project::files_below(&folder)?;
    checksums.retain(|file| file.extension().is_some_and(|extension| extension == "sha256"));
    ensure!(checksums.len() == 3, "not every file has a checksum: {checksums:?}");
    project::run(Command::new("sha256sum").arg("--check").args(checksums).current_dir(&folder))?;

    from_archive(&release.archive)?;
    with_uvx(&release)?;
    with_pipx(&release, pipx)?;
    from_bundle(&release)?;
    println!("The archive, the wheel under uvx and pipx, and the bundle each found the alert.");
    Ok(())
}

/// The tests' build is linked against this machine's glibc, so the release's check must refuse it.
fn a_newer_glibc_is_refused(home: &Home, target: &Path) -> Result<()> {
    let staged = wheel::stage(home)?;
    let output =
        wheel::maturin(staged.path(), &[AS_TESTED, wheel::OLD_GLIBC].concat(), target)?.output()?;
    let said = String::from_utf8_lossy(&output.stderr);
    ensure!(
        !output.status.success() && said.contains("GLIBC_2."),
        "a program that needs a newer glibc was not refused for that:\n{said}"
    );
    Ok(())
}

fn from_archive(archive: &Path) -> Result<()> {
    let user = User::new()?;
    let folder = user.home.path().join("unpacked");
    unpack(archive, &folder)?;
    holds_licences(&folder)?;
    user.asks_program(&folder.join("soc-mcp"))?;
    let mut smoke = Command::new(folder.join("soc-mcp"));
    smoke.args("check smoke --strict -- ./soc-mcp stdio --demo --state state".split(' '));
    project::output(smoke.current_dir(&folder)).map(drop)
}

/// As `server.json` tells a client to, with the wheel's folder in place of PyPI.
fn with_uvx(release: &Release) -> Result<()> {
    let (user, entry) = (User::new()?, read(&release.server_json)?);
    let package = |path: &str| text(&entry, &format!("/packages/0/{path}"));
    let programs = install::python_programs()?;
    user.asks(&[
        programs.join(package("runtimeHint")?),
        "--python".into(),
        programs.join("python"),
        "--no-index".into(),
        "--find-links".into(),
        release.wheel.with_file_name(""),
        format!("{}@{}", package("identifier")?, package("version")?).into(),
        package("packageArguments/0/value")?.into(),
        package("packageArguments/1/name")?.into(),
        user.exports(),
    ])
}

fn with_pipx(release: &Release, pipx: &Path) -> Result<()> {
    let user = User::new()?;
    let (installed, programs) = (user.home.path().join("pipx"), user.home.path().join("bin"));
    let mut pipx = Command::new(pipx);
    pipx.env("PIPX_HOME", &installed).env("PIPX_BIN_DIR", &programs);
    pipx.env("PIPX_MAN_DIR", user.home.path().join("man"));
    project::run(pipx.args(["install", "--quiet"]).arg(&release.wheel))?;
    user.asks_program(&programs.join("soc-mcp"))?;

    let package = installed.join("venvs/soc-mcp");
    holds_licences(&package)?;
    let proof = format!("mcp-name: {} ", text(&read(&release.server_json)?, "/name")?);
    ensure!(holds(&package, "METADATA", &proof)?, "the wheel lacks `{proof}`");
    Ok(())
}

/// As its manifest tells Claude Desktop to.
fn from_bundle(release: &Release) -> Result<()> {
    let listed = read(&release.server_json)?;
    let checksum = fs::read_to_string(release.bundle.with_added_extension("sha256"))?;
    let (sum, url) =
        (text(&listed, "/packages/1/fileSha256")?, text(&listed, "/packages/1/identifier")?);
    let file = url.rsplit('/').next().unwrap_or_default();
    ensure!(checksum == format!("{sum}  {file}\n"), "server.json lists another bundle: {listed}");

    let user = User::new()?;
    let folder = user.home.path().join("Claude Extensions");
    project::output(bundle::mcpb("unpack")?.arg(&release.bundle).arg(&folder))?;
    holds_licences(&folder)?;
    let manifest = read(&folder.join("manifest.json"))?;
    ensure!(text(&manifest, "/user_config/data/type")? == "directory", "no folder picker");
    // As some versions of Claude Desktop leave it.
    let program = folder.join(text(&manifest, "/server/entry_point")?);
    fs::set_permissions(program, Permissions::from_mode(0o600))?;

    let arguments = manifest.pointer("/server/mcp_config/args").and_then(Value::as_array);
    let words = std::iter::once(text(&manifest, "/server/mcp_config/command")?)
        .chain(arguments.into_iter().flatten().filter_map(Value::as_str));
    let filled_in = |word: &str| {
        word.replace("${__dirname}", &folder.to_string_lossy())
            .replace("${user_config.data}", &user.exports().to_string_lossy())
    };
    user.asks(&words.map(filled_in).collect::<Vec<_>>())
}

fn holds_licences(folder: &Path) -> Result<()> {
    for licence in ["LICENSE", "crates/soc-core/attack/LICENSE"] {
        let whole = fs::read_to_string(root().join(licence))?;
        ensure!(holds(folder, "LICENSE", &whole)?, "{} lacks {licence}", folder.display());
    }
    for text in ["\nrmcp v", "Apache License"] {
        ensure!(holds(folder, "LICENSE-CRATES", text)?, "{} lacks `{text}`", folder.display());
    }
    Ok(())
}

/// Whether this text is in a file below `folder` whose name begins so.
fn holds(folder: &Path, name: &str, text: &str) -> Result<bool> {
    for file in project::files_below(folder)? {
        let fits = file.file_name().is_some_and(|own| own.to_string_lossy().starts_with(name));
        if fits && fs::read_to_string(folder.join(file))?.contains(text) {
            return Ok(true);
        }
    }
    Ok(false)
}

fn read(file: &Path) -> Result<Value> {
    Ok(serde_json::from_slice(&fs::read(file)?)?)
}

fn text<'j>(json: &'j Value, pointer: &str) -> Result<&'j str> {
    json.pointer(pointer).and_then(Value::as_str).with_context(|| format!("no {pointer} in {json}"))
}
