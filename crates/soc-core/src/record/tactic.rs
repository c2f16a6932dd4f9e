//! The names that vendors and earlier versions of ATT&CK give to tactics.

use std::collections::BTreeSet;

use super::Tactic::{self, *};
use super::Technique;

/// Each name in lower case, with only its letters and digits. The short ones are Hayabusa's;
/// `probing` and `exploitation` are Defender for Cloud's.
const NAMES: &[(&[Tactic], &[&str])] = &[
    (&[Reconnaissance], &["reconnaissance", "ta0043", "recon", "probing"]),
    (&[ResourceDevelopment], &["resourcedevelopment", "ta0042", "resdev"]),
    (&[InitialAccess], &["initialaccess", "ta0001", "initaccess", "exploitation"]),
    (&[Execution], &["execution", "ta0002", "exec"]),
    (&[Persistence], &["persistence", "ta0003", "persis"]),
    (&[PrivilegeEscalation], &["privilegeescalation", "ta0004", "privesc"]),
    (&[Stealth], &["stealth"]),
    (&[DefenseImpairment], &["defenseimpairment", "defenceimpairment", "ta0112", "defimpair"]),
    (&[CredentialAccess], &["credentialaccess", "ta0006", "credaccess"]),
    (&[Discovery], &["discovery", "ta0007", "disc"]),
    (&[LateralMovement], &["lateralmovement", "ta0008", "latmov"]),
    (&[Collection], &["collection", "ta0009", "collect"]),
    (&[CommandAndControl], &["commandandcontrol", "ta0011", "commandcontrol", "c2", "cc", "cnc"]),
    (&[Exfiltration], &["exfiltration", "ta0010", "exfil", "dataexfiltration"]),
    (&[Impact], &["impact", "ta0040"]),
    (&[Reconnaissance, ResourceDevelopment], &["preattack"]),
    // Stealth kept the id, but most records that carry it are older than the split.
    (Tactic::DEFENSE_EVASION, &["defenseevasion", "defenceevasion", "ta0005", "evas"]),
];

impl Tactic {
    /// The two that version 19 made of Defense Evasion.
    pub const DEFENSE_EVASION: &'static [Self] = &[Stealth, DefenseImpairment];

    /// The tactics that one name or id stands for, in any usual spelling. None if it is unknown.
    pub fn named(name: &str) -> &'static [Self] {
        let letters = name.chars().filter(|c| c.is_alphanumeric());
        let letters = String::from_iter(letters.map(|c| c.to_ascii_lowercase()));
        // Sigma's tags start with `attack.`, and Falco's with `mitre_`.
        let tagged = ["attack", "mitre"].iter().find_map(|start| letters.strip_prefix(start));
        let word = tagged.unwrap_or(&letters);
        NAMES.iter().find(|(_, names)| names.contains(&word)).map_or(&[], |(tactics, _)| tactics)
    }

    /// What each name in a list stands for, or in a type such as `Discovery:S3/AnomalousBehavior`.
    pub fn named_in(text: &str) -> impl Iterator<Item = &'static [Self]> {
        let parts = text.split([',', ';', '|', '¦', ':', '/', '\n', '(', ')']);
        let parts = parts.flat_map(|part| part.split(" - ")).flat_map(|part| part.split(" via "));
        parts.map(Self::named).filter(|tactics| !tactics.is_empty())
    }

    /// The tactics that a record's texts state, in matrix order. Defense Evasion stands for both
    /// of its successors, unless one of the record's techniques tells which is meant.
    pub fn stated<'t>(texts: impl Iterator<Item = &'t str>, techniques: &[Technique]) -> Vec<Self> {
        let mut implied = techniques.iter().flat_map(Technique::tactics);
        let is_told = implied.any(|tactic| Self::DEFENSE_EVASION.contains(tactic));
        let named = texts.flat_map(Self::named_in);
        let kept = named.filter(|tactics| !(is_told && *tactics == Self::DEFENSE_EVASION));
        Vec::from_iter(BTreeSet::from_iter(kept.flatten().copied()))
    }

    /// The stated ones and those of the techniques, in matrix order.
    pub(crate) fn all_of(stated: &[Self], techniques: &[Technique]) -> BTreeSet<Self> {
        techniques
            .iter()
            .flat_map(Technique::tactics)
            .copied()
            .chain(stated.iter().copied())
            .collect()
    }
}
