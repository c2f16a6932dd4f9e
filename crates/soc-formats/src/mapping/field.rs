//! The fields that a mapping can fill.

/// A field of a record, as a mapping fills it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Field {
    /// The id that the source gave it.
    Id,
    /// An id that tells it from records with the same number in other installations.
    Guid,
    /// When it happened, was opened or was first seen.
    Time,
    /// When this version was written: the latest of these times.
    Updated,
    /// The rule, signature or name.
    Title,
    /// What happened.
    Description,
    /// Its severity, or an asset's criticality. An inner record's counts where it is the worse.
    Severity,
    /// Where triage stands.
    Status,
    /// When it was closed. A record that has this is closed.
    Closed,
    /// The machine that it is about.
    Host,
    /// The account that it is about.
    User,
    /// The process or command line.
    Process,
    /// The source address.
    SrcIp,
    /// The destination address.
    DestIp,
    /// Its indicators.
    Iocs,
    /// Text that holds ATT&CK technique ids.
    Techniques,
    /// The incident that an alert belongs to.
    Incident,
    /// Base64 packet dumps, which are not searched.
    Dumps,
    /// What an export or a shipper adds, and so does not tell two alerts apart.
    Transport,
    /// Who answers for an incident or asset.
    Owner,
    /// The ids of an incident's alerts.
    RelatedAlerts,
    /// An asset's addresses.
    Ips,
    /// The indicators that an intel entry lists.
    Value,
    /// What sort of thing they are said to be.
    Type,
    /// The verdict on them, or on an incident.
    Classification,
    /// The kind of threat.
    Category,
    /// The malware family or campaign.
    Malware,
    /// How sure the source is.
    Confidence,
    /// When they were last seen, or when an alert's or event's activity ended: the latest of these times.
    LastSeen,
    /// When the entry expires.
    ValidUntil,
    /// Whether it is withdrawn.
    Revoked,
    /// Where to read more.
    References,
    /// When an alert's or event's activity began: the earliest of these times.
    FirstSeen,
    /// When an intel entry comes into force.
    ValidFrom,
    /// The zone of the record's times that name none.
    Zone,
    /// Further machines, from all of these paths. Where one is the short form of the host's name,
    /// the two change places.
    OtherHosts,
    /// Further accounts, from all of these paths.
    OtherUsers,
    /// The vendor's number or code for what happened.
    EventCode,
    /// What sort of thing happened, in words that all vendors share.
    EventClass,
    /// Whether it succeeded.
    Outcome,
    /// The process's command line.
    CommandLine,
    /// The process's number.
    Pid,
    /// An id of the process that is never used again.
    ProcessGuid,
    /// The program that started the process.
    ParentProcess,
    /// Its command line.
    ParentCommandLine,
    /// Its number.
    ParentPid,
    /// Its id that is never used again.
    ParentGuid,
    /// When the process was created.
    ProcessStarted,
    /// When its parent was.
    ParentStarted,
    /// The program that started the parent.
    GrandparentProcess,
    /// Its number.
    GrandparentPid,
    /// When it was created.
    GrandparentStarted,
    /// A number that orders the records of one log that have the same time.
    Sequence,
    /// The source port.
    SrcPort,
    /// The destination port.
    DestPort,
    /// The transport protocol.
    Protocol,
    /// How many bytes were moved.
    Bytes,
    /// The DNS name that was asked for or reached.
    Domain,
    /// The URL that was asked for.
    Url,
    /// The file or object that was acted on.
    File,
    /// The hashes of that file, or of the program, from all of these paths.
    Hash,
    /// Further identifiers of the first host, from all of these paths.
    HostAlias,
    /// Further identifiers of the first user, from all of these paths.
    UserAlias,
    /// Mail addresses, from all of these paths.
    MailAddress,
    /// Cloud resources, from all of these paths.
    CloudResource,
    /// Any other identifiers, from all of these paths.
    OtherId,
    /// Text that names ATT&CK tactics, from all of these paths.
    Tactics,
    /// Why an incident was closed, from the source's list of reasons.
    ClosingReason,
    /// What was written when it was closed.
    ClosingComment,
    /// The texts of its comments, from all of these paths.
    Comments,
    /// Who wrote the comment in the same element of an array.
    CommentAuthor,
    /// When that was written.
    CommentTime,
    /// How many comments the source has, in the record or not.
    CommentCount,
}
