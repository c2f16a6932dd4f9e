//! The closed sets of words that records use.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

macro_rules! words {
    ($(#[$attribute:meta])* $name:ident { $($(#[$marker:meta])* $variant:ident = $word:literal),* $(,)? }) => {
        $(#[$attribute])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
        #[derive(Serialize, Deserialize, JsonSchema)]
        pub enum $name {
            $($(#[$marker])* #[serde(rename = $word)] #[doc = concat!("`", $word, "`")] $variant),*
        }

        impl $name {
            /// Every value, in ascending order.
            pub const ALL: &'static [Self] = &[$(Self::$variant),*];

            pub(crate) const WORDS: &'static [&'static str] = &[$($word),*];

            /// The word that stands for it in answers.
            pub fn as_str(self) -> &'static str {
                match self {
                    $(Self::$variant => $word),*
                }
            }

            /// The value that `word` names, in any letter case.
            pub fn from_word(word: &str) -> Option<Self> {
                let mut values = Self::WORDS.iter().zip(Self::ALL);
                values.find(|(own, _)| own.eq_ignore_ascii_case(word)).map(|(_, value)| *value)
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.pad(self.as_str())
            }
        }
    };
}

words! {
    /// How bad an alert or incident is, or how critical an asset.
    #[derive(Default)]
    Severity {
        #[default]
        Unknown = "UNKNOWN",
        Info = "INFO",
        Low = "LOW",
        Medium = "MEDIUM",
        High = "HIGH",
        Critical = "CRITICAL",
    }
}

words! {
    /// Where triage stands.
    #[derive(Default)]
    Status {
        #[default]
        Open = "open",
        InProgress = "in_progress",
        Closed = "closed",
    }
}

words! {
    /// What an alert or incident is judged to be.
    VerdictKind {
        TruePositive = "true_positive",
        FalsePositive = "false_positive",
        Benign = "benign",
        Undecided = "undecided",
    }
}

words! {
    /// How sure an intel source is.
    Confidence { Low = "LOW", Medium = "MEDIUM", High = "HIGH" }
}

words! {
    /// What intel says of an indicator, ordered from harmless to worst.
    #[derive(Default)]
    Classification {
        Clean = "clean",
        Internal = "internal",
        #[default]
        Unknown = "unknown",
        Suspicious = "suspicious",
        Malicious = "malicious",
    }
}

words! {
    /// An ATT&CK Enterprise tactic, in the order of the matrix.
    #[non_exhaustive]
    Tactic {
        Reconnaissance = "reconnaissance",
        ResourceDevelopment = "resource-development",
        InitialAccess = "initial-access",
        Execution = "execution",
        Persistence = "persistence",
        PrivilegeEscalation = "privilege-escalation",
        Stealth = "stealth",
        DefenseImpairment = "defense-impairment",
        CredentialAccess = "credential-access",
        Discovery = "discovery",
        LateralMovement = "lateral-movement",
        Collection = "collection",
        CommandAndControl = "command-and-control",
        Exfiltration = "exfiltration",
        Impact = "impact",
    }
}

words! {
    /// What a source holds.
    #[non_exhaustive]
    RecordKind {
        Alerts = "alerts",
        Incidents = "incidents",
        Intel = "intel",
        Assets = "assets",
        Events = "events",
    }
}

words! {
    /// What sort of thing an [`Entity`](super::Entity) is.
    #[non_exhaustive]
    EntityKind {
        Host = "host",
        User = "user",
        Ip = "ip",
        Domain = "domain",
        Url = "url",
        Hash = "hash",
        File = "file",
        Process = "process",
        Email = "email",
        CloudResource = "cloud_resource",
        Other = "other",
    }
}

words! {
    /// What an [`Entity`](super::Entity) has to do with its record. `related` is for one of which
    /// the record says no more.
    #[non_exhaustive]
    EntityRole {
        Actor = "actor",
        Target = "target",
        Source = "source",
        Destination = "destination",
        Parent = "parent",
        Sender = "sender",
        Recipient = "recipient",
        Related = "related",
    }
}

words! {
    /// A field's name that means the same in every vendor's records. docs/events.md defines each.
    #[non_exhaustive]
    Common {
        Host = "host",
        User = "user",
        Action = "action",
        EventCode = "event_code",
        EventClass = "event_class",
        Outcome = "outcome",
        Process = "process",
        CommandLine = "command_line",
        Pid = "pid",
        ProcessGuid = "process_guid",
        ParentProcess = "parent_process",
        ParentCommandLine = "parent_command_line",
        ParentPid = "parent_pid",
        ParentGuid = "parent_guid",
        ProcessStarted = "process_started",
        ParentStarted = "parent_started",
        GrandparentProcess = "grandparent_process",
        GrandparentPid = "grandparent_pid",
        GrandparentStarted = "grandparent_started",
        Sequence = "sequence",
        SrcIp = "src_ip",
        SrcPort = "src_port",
        DestIp = "dest_ip",
        DestPort = "dest_port",
        Protocol = "protocol",
        Bytes = "bytes",
        Domain = "domain",
        Url = "url",
        File = "file",
        Hash = "hash",
        HostAlias = "host_alias",
        UserAlias = "user_alias",
        MailAddress = "mail_address",
        CloudResource = "cloud_resource",
        OtherId = "other_id",
        Decoded = "decoded",
        Source = "source",
        Severity = "severity",
        Status = "status",
        Technique = "technique",
        Tactic = "tactic",
    }
}
