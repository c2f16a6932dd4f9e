//! An index template with the properties of Wazuh 4's. The fields that these alerts or the format
//! `wazuh` use have Wazuh's names and types. The others are made up, in about its shares of types.

const FIELDS: usize = 600;
const NAMED: [(&str, &str); 6] = [
    (
        "date",
        "@timestamp data.timestamp syscheck.mtime_after data.aws.createdAt data.aws.updatedAt \
         data.aws.service.eventFirstSeen data.aws.service.eventLastSeen",
    ),
    ("text", "full_log previous_log message"),
    ("long", "rule.level rule.firedtimes syscheck.size_after"),
    ("boolean", "rule.mail"),
    ("geo_point", "GeoLocation.location"),
    (
        "keyword",
        "id location agent.id agent.name agent.ip manager.name rule.description rule.id rule.groups \
         rule.mitre.id rule.mitre.tactic predecoder.hostname decoder.name data.srcip data.dstip \
         data.srcport data.dstport data.srcuser data.dstuser data.url data.command data.audit.exe \
         data.integration data.aws.source data.office365.UserId data.office365.ClientIP \
         syscheck.path syscheck.sha256_after syscheck.sha1_after syscheck.md5_after",
    ),
];

/// The body of `PUT _template/NAME`, for the indexes that fit the pattern.
pub fn template(pattern: &str) -> String {
    let named = NAMED.iter().flat_map(|(kind, names)| {
        names.split_whitespace().map(move |name| (name.to_owned(), *kind))
    });
    let made_up = (0..).map(|n| {
        let kind = match n % 50 {
            0..=6 => "long",
            7 => "text",
            8 => "date",
            9 => "ip",
            _ => "keyword",
        };
        (format!("data.module{}.field{n}", n / 20), kind)
    });
    let fields = named.chain(made_up).take(FIELDS - 1);
    let fields =
        Vec::from_iter(fields.map(|(name, kind)| format!(r#""{name}":{{"type":"{kind}"}}"#)));
    format!(
        r#"{{"index_patterns":["{pattern}"],
        "settings":{{"number_of_shards":3,"number_of_replicas":0,"refresh_interval":"5s","mapping.total_fields.limit":10000}},
        "mappings":{{"date_detection":false,
        "dynamic_templates":[{{"strings":{{"match_mapping_type":"string","mapping":{{"type":"keyword"}}}}}}],
        "properties":{{"timestamp":{{"type":"date","format":"date_optional_time||epoch_millis"}},{}}}}}}}"#,
        fields.join(",")
    )
}
