//! `pin`: record the manifest, and notice when it changes.

use std::io::Write;
use std::path::Path;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::diff::differences;
use crate::report::{Check, Evidence, Outcome};
use crate::session::{NOTHING_TO_CALL, Session};
use crate::text::{count, escape_json};
use crate::{Error, manifest, read_json};

#[derive(Serialize, Deserialize)]
pub(crate) struct Lock {
    sha256: String,
    manifest: Value,
}

impl Lock {
    pub(crate) fn read(path: &Path) -> Result<Self, Error> {
        let lock: Self = read_json("a pin", path)?;
        if manifest::sha256(&lock.manifest).is_ok_and(|hash| hash == lock.sha256) {
            return Ok(lock);
        }
        Err(Error::file(
            "trust",
            path,
            "its hash does not match its manifest; restore it, or delete it and pin again",
        ))
    }

    /// A pin of an earlier release says nothing of prompts, and holds for the rest.
    pub(crate) fn check(&self, id: &str, manifest: &Value, notes: &mut Vec<String>) -> Check {
        let mut covered = manifest.clone();
        if !self.covers_prompts()
            && let Some(left_out) = covered.as_object_mut().and_then(|it| it.remove("prompts"))
            && left_out != json!({})
        {
            notes.push("The pin was made without prompts; pin --update adds them.".to_owned());
        }
        Check::ran(id, "the manifest matches its pin", differences(&self.manifest, &covered, &[]))
    }

    fn covers_prompts(&self) -> bool {
        self.manifest.get("prompts").is_some()
    }

    /// The prompts that were pinned without their text.
    pub(crate) fn varying_prompts(&self) -> Vec<String> {
        let all = prompts_of(&self.manifest).filter(|(_, prompt)| prompt.get("text").is_none());
        all.map(|(name, _)| name.clone()).collect()
    }

    /// Replaces the file in one step, so that a failure leaves the old pin.
    fn write(manifest: &Value, path: &Path) -> std::io::Result<String> {
        let lock = Self { sha256: manifest::sha256(manifest)?, manifest: manifest.clone() };
        let mut draft = path.as_os_str().to_owned();
        draft.push(format!(".{}.tmp", std::process::id()));
        let mut file = std::fs::File::create_new(&draft)?;
        writeln!(file, "{}", escape_json(&serde_json::to_string_pretty(&lock)?))?;
        std::fs::rename(draft, path)?;
        Ok(lock.sha256)
    }
}

fn prompts_of(manifest: &Value) -> impl Iterator<Item = (&String, &Value)> {
    manifest.get("prompts").and_then(Value::as_object).into_iter().flatten()
}

pub(crate) fn run(
    session: &mut Session,
    path: &Path,
    update: bool,
    varying: &[String],
    evidence: &mut Evidence,
) -> Result<(), Error> {
    let old = path.exists().then(|| Lock::read(path)).transpose()?;
    session.add_prompts(
        old.iter().flat_map(Lock::varying_prompts).chain(varying.to_vec()).collect(),
    )?;
    let stable = stays_the_same(session)?;
    let trusted = stable.outcome != Outcome::Failed;
    let mut pinned = match &old {
        Some(lock) => lock.check("pin", &session.manifest, &mut evidence.notes),
        None => Check::skipped("pin", "there was no pin to compare with"),
    };
    let changed = pinned.outcome == Outcome::Failed;
    let wanted = old.is_none_or(|lock| update && (changed || !lock.covers_prompts()));
    // guard: check_no_pin_of_a_rug_pull
    if wanted && trusted {
        let hash = Lock::write(&session.manifest, path)
            .map_err(|error| Error::file("write", path, error))?;
        if changed {
            evidence
                .notes
                .extend(pinned.problems.iter().map(|change| format!("Accepted {change}")));
            pinned = Check::skipped("pin", "--update replaced the pin");
        }
        let tools =
            match (count(session.tools.len(), "tool"), prompts_of(&session.manifest).count()) {
                (tools, 0) => tools,
                (tools, prompts) => format!("{tools} and {}", count(prompts, "prompt")),
            };
        evidence.notes.push(format!("Pinned {tools} in {} (sha256 {hash}).", path.display()));
    } else if wanted {
        evidence.notes.push(
            "Nothing was pinned, because the manifest changes while the server runs. \
             If a prompt quotes the time or live data, name it with --varying-prompt."
                .to_owned(),
        );
    } else if changed {
        evidence.notes.push("If these changes are expected, accept them with --update.".to_owned());
    }
    evidence.checks.extend([pinned, stable]);
    Ok(())
}

fn stays_the_same(session: &mut Session) -> Result<Check, Error> {
    let mut calls = 0;
    for tool in session.callable() {
        for arguments in tool.samples().into_iter().take(3) {
            session.client.call_tool(&tool.name, arguments)?;
            calls += 1;
        }
    }
    let later = session.list_again()?;
    let changes = differences(&session.manifest, &later, &[]);
    Ok(if calls == 0 && changes.is_empty() {
        Check::skipped("rug-pull", NOTHING_TO_CALL)
    } else {
        Check::ran(
            "rug-pull",
            format!("the tools are the same after {}", count(calls, "call")),
            changes,
        )
    })
}
