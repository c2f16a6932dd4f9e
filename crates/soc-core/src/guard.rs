//! Every reason for which a call is refused.

mod refusal;

pub use refusal::Refusal;
pub(crate) use refusal::require;

/// The class of a refusal, for programs to act on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Code {
    /// An argument is missing, unknown or malformed.
    InvalidInput,
    /// The target is well formed, and policy rules it out.
    OutOfScope,
    /// The caller may not do this.
    Forbidden,
    /// Too much is being asked at once.
    RateLimited,
    /// What the call needs could not be read or reached.
    Unavailable,
    /// The call ran out of time.
    Timeout,
    /// A fault in the server.
    Internal,
}

impl Code {
    /// Its name in refusals, logs and the audit trail.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::InvalidInput => "invalid_input",
            Self::OutOfScope => "out_of_scope",
            Self::Forbidden => "forbidden",
            Self::RateLimited => "rate_limited",
            Self::Unavailable => "unavailable",
            Self::Timeout => "timeout",
            Self::Internal => "internal",
        }
    }

    /// Whether the call was turned down, rather than accepted and then left unanswered.
    pub(crate) fn turns_down(self) -> bool {
        !matches!(self, Self::Unavailable | Self::Timeout | Self::Internal)
    }
}

macro_rules! guards {
    ($($variant:ident($name:literal, $code:ident): $advice:literal;)*) => {
        /// The check that refused a call. It is `Copy`, so it cannot hold the caller's text.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        #[non_exhaustive]
        pub enum Guard {
            $(#[doc = $advice] $variant,)*
        }

        impl Guard {
            /// Every guard.
            pub const ALL: &'static [Self] = &[$(Self::$variant),*];

            /// Its name in refusals.
            pub fn name(self) -> &'static str {
                match self { $(Self::$variant => $name,)* }
            }

            /// The class of its refusals.
            pub fn code(self) -> Code {
                match self { $(Self::$variant => Code::$code,)* }
            }

            /// What it tells the model to do.
            pub fn advice(self) -> &'static str {
                match self { $(Self::$variant => $advice,)* }
            }
        }
    };
}

// `cargo xtask break-a-guard` reads the names from this table, and fails if one has no entry.
guards! {
    CallerScope("caller_scope", Forbidden):
        "Your credentials do not allow this tool. Use the tools that are listed for you.";
    ArgumentsObject("arguments_object", InvalidInput):
        "Give the arguments as one JSON object of names and values.";
    UnknownArgument("unknown_argument", InvalidInput):
        "An argument has a name that this tool does not take.";
    MissingArgument("missing_argument", InvalidInput):
        "This argument is required.";
    StringType("string_type", InvalidInput):
        "Give this argument as one JSON string.";
    IocFormat("ioc_format", InvalidInput):
        "Give one indicator of 1 to 255 characters: ASCII letters, digits and . / : _ @ - only, with no spaces. For defanged values, URLs with a query, or any other text, use check_indicators.";
    PathTraversal("path_traversal", InvalidInput):
        "Give an address, domain, URL, mail address or hash, not a relative path. For any other text, use check_indicators.";
    TextLength("text_length", InvalidInput):
        "This argument is longer than its maxLength, or than 1000 characters for a field. Give a shorter value, or split it over several calls.";
    ControlCharacter("control_character", InvalidInput):
        "Give one line of text, without control characters.";
    BlankText("blank_text", InvalidInput):
        "Give some text other than white space.";
    CutValue("cut_value", InvalidInput):
        "This value was cut short in a result, so it cannot match whole. Give part of it as query, or in where with contains.";
    IncidentId("incident_id", InvalidInput):
        "Give an id as results show it: at most 64 ASCII letters, digits and . _ : - that start with a letter or digit and hold a digit.";
    AddressFormat("address_format", InvalidInput):
        "Give one IPv4 or IPv6 address, or a network in CIDR form, without a port.";
    TechniqueFormat("technique_format", InvalidInput):
        "Give one ATT&CK technique id: T and four digits, optionally a dot and three more.";
    Choice("choice", InvalidInput):
        "Give one of the listed values, in any letter case.";
    TimeFormat("time_format", InvalidInput):
        "Give an RFC 3339 time with a zone, a date as YYYY-MM-DD, or an age such as 24h, 7d or now-24h.";
    TimeOrder("time_order", InvalidInput):
        "since must be earlier than until. An age counts back from now, so since takes the larger one.";
    LimitRange("limit_range", InvalidInput):
        "Give a whole number of at least 1. Anything above 50 counts as 50.";
    CursorBinding("cursor_binding", InvalidInput):
        "Give next_cursor exactly as this tool returned it, with the same other arguments, or leave cursor out to start again.";
    NoFilter("no_filter", InvalidInput):
        "Give a query or at least one filter, such as since. For an overview, use triage_alerts. For totals, use count_alerts.";
    OneGrouping("one_grouping", InvalidInput):
        "new_since keeps some of the groups, so give group_by with it.";
    NoSource("no_source", Unavailable):
        "No readable source holds the kind of record that this tool needs, so nothing was searched. This is not a finding of nothing. list_sources shows what is loaded and what failed.";
    SourceFailed("source_failed", Unavailable):
        "A source could not be read or reached, so nothing was searched. This is not a finding of nothing. Try again later, or tell the operator.";
    TargetFormat("target_format", InvalidInput):
        "Give one IPv4 address as four decimal numbers without leading zeros, or one subnet in CIDR form. IPv6, host names, ranges, lists and options are not taken.";
    ScanScope("scan_scope", OutOfScope):
        "The target is not wholly inside the networks that may be scanned. Only the operator can change them. show_scope_policy lists them.";
    ScanExclusion("scan_exclusion", OutOfScope):
        "The target is excluded from scans. Only the operator can change the exclusions. show_scope_policy lists them.";
    BroadcastAddress("broadcast_address", OutOfScope):
        "The target is a network or broadcast address. Give a host's address.";
    OneHost("one_host", OutOfScope):
        "A port scan takes exactly one host. Find the hosts with discover_hosts, then scan each.";
    SubnetSize("subnet_size", OutOfScope):
        "A discovery covers at most a /22. Give a smaller subnet as target.";
    OneScan("one_scan", RateLimited):
        "Another scan is running, and only one runs at a time. Call again when it has ended.";
    ScannerMissing("scanner_missing", Unavailable):
        "nmap is not installed where this server expects it, or could not be started, so nothing was scanned. Tell the operator.";
    ScannerFailed("scanner_failed", Unavailable):
        "nmap ended with an error, so the scan has no result. This is not a finding of nothing. Tell the operator.";
    ScanTimeLimit("scan_time_limit", Timeout):
        "The scan was stopped before it had a result. This is not a finding of nothing. Try a smaller target.";
    NoRoute("no_route", Unavailable):
        "nmap tried no address: this server has no route to the target. This is not a finding of nothing. Tell the operator.";
    HostTimeout("host_timeout", Timeout):
        "The host answered too slowly and nmap gave up on it, so its ports are not known. Try again later.";
    HostDown("host_down", Unavailable):
        "The host did not answer, so none of its ports was tried. It may be off or isolated. discover_hosts shows which hosts answer.";
    ReportCutOff("report_cut_off", Unavailable):
        "nmap's report was cut off or malformed, so the scan has no result. This is not a finding of nothing. Try again.";
    ReportSize("report_size", Unavailable):
        "nmap wrote more than any scan should and was stopped, so the scan has no result. Tell the operator.";
    ReportHost("report_host", Unavailable):
        "nmap reported a host outside the target, so its report was discarded. Tell the operator.";
    ReportPort("report_port", Unavailable):
        "nmap reported a port outside the allowed list, so its report was discarded. Tell the operator.";
    HostnameFormat("hostname_format", InvalidInput):
        "Give one host name, not an address: labels of ASCII letters, digits, - and _ that start with a letter or digit, joined by dots. investigate_entity finds the name for an address.";
    ProtectedHost("protected_host", OutOfScope):
        "This host is protected, so no request was filed. Only the operator can act on it.";
    KnownHost("known_host", OutOfScope):
        "No asset and no alert has this host, so no request was filed. Give its name as an alert or asset shows it.";
    HostUnchecked("host_unchecked", Unavailable):
        "The assets or alerts that the host is checked against could not all be read, so no request was filed. list_sources shows why. Try again shortly, or tell the operator.";
    PendingCap("pending_cap", RateLimited):
        "Too many requests are waiting for a human, so no request was filed. Wait until some are decided or expire.";
    LedgerFailed("ledger_failed", Unavailable):
        "The store of requests could not be read or written. Tell the operator.";
    ActionId("action_id", InvalidInput):
        "No request that is kept has this id. Give action_id exactly as the request returned it.";
    AuditRequired("audit_required", Unavailable):
        "The audit trail cannot be written, and this server answers only what it can record. Tell the operator.";
    Busy("busy", RateLimited):
        "Too many calls are running. Wait a moment and call again.";
    TimeLimit("time_limit", Timeout):
        "The call was stopped before it had an answer. Narrow it, such as with since, and call again.";
    AnswerSize("answer_size", Internal):
        "The answer did not fit its size limit. Ask for less, and tell the operator.";
    Fault("fault", Internal):
        "The server failed on this call. Other calls still work. Tell the operator.";
    CountTooLarge("count_too_large", Unavailable):
        "There are too many groups or different values to count exactly, or the sum has too many digits. Narrow the filters, or group by fewer fields.";
    UnsupportedQuestion("unsupported_question", Unavailable):
        "A source cannot evaluate these conditions over so many records, so nothing was searched. This is not a finding of nothing. Narrow the call, such as with since or host.";
    OneProcess("one_process", InvalidInput):
        "Give either id alone, or host and process, with at if you know when it ran.";
    WhereShape("where_shape", InvalidInput):
        "Give where as an array of flat objects. Each has field, a string; values, a list of strings; and optionally op, and not, which is true or false.";
    WhereKey("where_key", InvalidInput):
        "A condition takes only the keys field, op, values and not. For alternatives give several values; to negate it set not to true.";
    WhereSize("where_size", InvalidInput):
        "Give at most 16 conditions, each with at most 100 values of at most 2000 characters. Split more over several calls.";
    WhereValues("where_values", InvalidInput):
        "Give at least one value that is not empty; exists alone takes none. For a field that is absent, use exists with not.";
    WhereThreshold("where_threshold", InvalidInput):
        "gt, gte, lt and lte compare with a number, an RFC 3339 time, a date, or an age such as 24h. For severities, use min_severity.";
    FieldCount("field_count", InvalidInput):
        "Give names of fields with commas between them: at most 20 in fields, 3 in group_by, and 1 in sum or distinct.";
    NamedField("named_field", InvalidInput):
        "* stands for any field only in where. Name a field here. describe_fields lists them. get_alert shows a whole record.";
    CutField("cut_field", InvalidInput):
        "This field's name was too long to show whole, so it cannot be used. Look for its value with query, or in where with the field *.";
    AlertFilter("alert_filter", InvalidInput):
        "Only alerts have a severity, status, technique and tactic. Leave this filter out, or use where for an event's own field of that name.";
    HuntTooLarge("hunt_too_large", Unavailable):
        "The records hold too many different indicators to judge in one call. This is not a finding of nothing. Narrow the call, such as with since or source.";
    TacticName("tactic_name", InvalidInput):
        "Give one ATT&CK Enterprise tactic, by its name in any spelling or by its TA id. defense-evasion stands for stealth and defense-impairment.";
    BooleanType("boolean_type", InvalidInput):
        "Give true or false.";
    KnownRecord("known_record", InvalidInput):
        "No alert or incident has this id, so no request was filed. Give an id as results show it. An event takes no verdict.";
    OneRecord("one_record", InvalidInput):
        "This id fits several records, so no request was filed. Give the id of one of its candidates. get_alert lists those of an alert. summarize_incident lists those of an incident.";
    RecordUnchecked("record_unchecked", Unavailable):
        "The alerts and incidents could not all be searched, so no request was filed. Try again shortly, or tell the operator.";
    GroupOfAlerts("group_of_alerts", InvalidInput):
        "Only an alert has a triage group. For an incident, leave whole_group out.";
    GroupSize("group_size", OutOfScope):
        "One verdict covers at most 100000 alerts, and this title and host have more, so no request was filed. Tell the analyst: such a rule needs tuning at its source.";
}
