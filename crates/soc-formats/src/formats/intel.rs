//! The abuse.ch feeds and plain lists.

use soc_core::record::Classification::Malicious;

use crate::kind::Kind::Intel;
use crate::mapping::Field::*;
use crate::mapping::Format;

pub(super) const THREATFOX: Format = Format {
    recognised_by: &["ioc_value & threat_type", "ioc & ioc_type & threat_type"],
    fields: &[
        (Value, &["ioc_value", "ioc"]),
        (Category, &["threat_type"]),
        (Malware, &["malware_printable"]),
        (Confidence, &["confidence_level"]),
        (Time, &["first_seen_utc", "first_seen"]),
        (LastSeen, &["last_seen_utc", "last_seen"]),
        (References, &["reference"]),
    ],
    verdict: Some(Malicious),
    ..Format::new("threatfox", "ThreatFox", Intel)
};

pub(super) const URLHAUS: Format = Format {
    recognised_by: &["url & url_status", "url & urlhaus_link", "url & urlhaus_reference"],
    fields: &[
        (Value, &["url"]),
        (Category, &["threat"]),
        (Time, &["dateadded", "Dateadded (UTC)"]),
        (LastSeen, &["last_online"]),
        (References, &["urlhaus_link", "urlhaus_reference"]),
    ],
    verdict: Some(Malicious),
    ..Format::new("urlhaus", "URLhaus", Intel)
};

pub(super) const FEODO: Format = Format {
    recognised_by: &[
        "dst_ip & c2_status",
        "dst_ip & last_online & malware",
        "ip_address & port & malware",
    ],
    fields: &[
        // `hostname` is only reverse DNS.
        (Value, &["ip_address", "dst_ip"]),
        (Malware, &["malware"]),
        (Time, &["first_seen_utc", "first_seen"]),
        (LastSeen, &["last_online"]),
    ],
    verdict: Some(Malicious),
    category: Some("botnet_cc"),
    ..Format::new("feodo", "Feodo Tracker", Intel)
};

pub(super) const MALWAREBAZAAR: Format = Format {
    recognised_by: &["sha256_hash & signature", "sha256_hash & md5_hash & reporter"],
    fields: &[
        // `imphash` looks like an MD5, but unrelated files share it.
        (Value, &["sha256_hash", "sha1_hash", "md5_hash"]),
        (Malware, &["signature"]),
        (Time, &["first_seen_utc", "first_seen"]),
        (LastSeen, &["last_seen"]),
    ],
    verdict: Some(Malicious),
    category: Some("malware_sample"),
    ..Format::new("malwarebazaar", "MalwareBazaar", Intel)
};

/// Lines are taken apart by their container. The conditions are for DROP as JSON Lines.
pub(super) const LIST: Format = Format {
    recognised_by: &["cidr & sblid", "type=metadata & records & copyright"],
    only: "type!=metadata",
    fields: &[
        (Value, &["value", "cidr"]),
        (Category, &["category"]),
        (LastSeen, &["last_seen"]),
        (References, &["references", "sblid"]),
    ],
    ..Format::new("list", "Plain lists", Intel)
};
