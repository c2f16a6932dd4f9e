//! Findings of cloud services.

use soc_core::record::Severity::{Critical, High, Info, Low, Medium, Unknown};
use soc_core::record::Status as Triage;

use crate::kind::Kind::Alerts;
use crate::mapping::Field::*;
use crate::mapping::{Embedded, Format, Scale};

pub(super) const OCSF: Format = Format {
    recognised_by: &["class_uid"],
    only: "class_uid?=2001,2002,2003,2004,2005,2006,2007",
    fields: &[
        // Different findings can share a uid, so it does not make them versions.
        (Id, &["finding_info.uid", "finding.uid"]),
        (Time, &["time", "time_dt", "finding_info.created_time", "finding.created_time"]),
        (Title, &["finding_info.title", "finding.title", "message"]),
        (Description, &["finding_info.desc", "finding.desc", "message"]),
        (Severity, &["severity_id", "severity"]),
        (Status, &["status", "status_id if class_uid!=2001", "state", "state_id"]),
        (
            Host,
            &[
                "device.hostname",
                "device.name",
                "evidences.device.hostname",
                "resources.hostname",
                "resources.uid if resources.type=AwsEc2Instance",
            ],
        ),
        (User, &["actor.user.name", "evidences.actor.user.name", "evidences.user.name"]),
        (Process, &["evidences.process.cmd_line", "process.cmd_line"]),
        (SrcIp, &["evidences.src_endpoint.ip", "src_endpoint.ip"]),
        (DestIp, &["evidences.dst_endpoint.ip", "dst_endpoint.ip"]),
        // Host names, addresses, mail addresses, URLs and hashes.
        (
            Iocs,
            &[
                "observables.value if observables.type_id=1,2,5,6,8",
                "evidences.query.hostname",
                "evidences.url.url_string",
                "evidences.file.hashes.value",
            ],
        ),
        (
            Techniques,
            &[
                "finding_info.attacks.technique.uid",
                "finding_info.attacks.sub_technique.uid",
                "attacks.technique.uid",
                "attacks.sub_technique.uid",
            ],
        ),
    ],
    severity: Scale::bands(&[
        (1.0, Info),
        (2.0, Low),
        (3.0, Medium),
        (4.0, High),
        (5.0, Critical),
        (7.0, Unknown),
    ]),
    status: &[
        ("2", Triage::InProgress),
        ("3", Triage::Closed),
        ("4", Triage::Closed),
        ("5", Triage::Closed),
    ],
    ..Format::new("ocsf", "OCSF findings", Alerts)
};

pub(super) const GRAPH: Format = Format {
    prefix: Some("defender"),
    recognised_by: &[
        "providerAlertId & createdDateTime",
        "@odata.type=#microsoft.graph.security.alert",
    ],
    fields: &[
        (Id, &["id"]),
        (Time, &["createdDateTime"]),
        (Updated, &["lastUpdateDateTime", "createdDateTime"]),
        (Title, &["title"]),
        (Description, &["description"]),
        (Severity, &["severity"]),
        (Status, &["status"]),
        (Host, &["evidence.deviceDnsName"]),
        (
            User,
            &[
                "evidence.userAccount.accountName if evidence.@odata.type~userEvidence",
                "evidence.userAccount.userPrincipalName",
                "evidence.userAccount.accountName",
            ],
        ),
        (Process, &["evidence.processCommandLine"]),
        (SrcIp, &["evidence.ipAddress if evidence.roles!=destination", "evidence.senderIp"]),
        (DestIp, &["evidence.ipAddress if evidence.roles=destination"]),
        (
            Iocs,
            &[
                "evidence.url",
                "evidence.fileDetails.sha256",
                "evidence.imageFile.sha256",
                "evidence.fileDetails.sha1",
                "evidence.ipAddress",
            ],
        ),
        (Techniques, &["mitreTechniques"]),
        (Incident, &["incidentId"]),
    ],
    ..Format::new("graph", "Microsoft Graph alerts", Alerts)
};

pub(super) const SENTINEL: Format = Format {
    recognised_by: &["SystemAlertId"],
    embedded: &[("Entities", Embedded::Json)],
    fields: &[
        (Id, &["SystemAlertId"]),
        (Time, &["TimeGenerated", "TimeGenerated [UTC]"]),
        // The table gets a new row at each change.
        (Updated, &["TimeGenerated", "TimeGenerated [UTC]"]),
        (Title, &["AlertDisplayName", "DisplayName", "AlertName"]),
        (Description, &["Description"]),
        (Severity, &["AlertSeverity", "Severity"]),
        (Status, &["Status"]),
        // The compromised entity may as well be an account.
        (Host, &["Entities.HostName", "CompromisedEntity if Entities.Type!=account"]),
        (User, &["Entities.Name if Entities.Type=account"]),
        (Process, &["Entities.CommandLine"]),
        (SrcIp, &["Entities.Address"]),
        (
            Iocs,
            &[
                "Entities.Url",
                "Entities.DomainName if Entities.Type=dns",
                "Entities.Value if Entities.Type=filehash",
                "Entities.FileHashes.Value",
                "Entities.Address",
            ],
        ),
        (Techniques, &["Techniques", "SubTechniques"]),
    ],
    ..Format::new("sentinel", "Sentinel SecurityAlert", Alerts)
};

pub(super) const SENTINEL_API: Format = Format {
    recognised_by: &["properties.systemAlertId"],
    fields: &[
        (Id, &["properties.systemAlertId"]),
        (Time, &["properties.timeGenerated"]),
        (Updated, &["properties.processingEndTime", "properties.timeGenerated"]),
        (Title, &["properties.alertDisplayName", "properties.friendlyName"]),
        (Description, &["properties.description"]),
        (Severity, &["properties.severity"]),
        (Status, &["properties.status"]),
        (Host, &["properties.compromisedEntity"]),
    ],
    ..Format::new("sentinel", "Sentinel alerts from the API", Alerts)
};

pub(super) const GUARDDUTY: Format = Format {
    recognised_by: &[
        "arn~:guardduty:",
        "service.serviceName=guardduty",
        "arn & service.detectorId",
    ],
    fields: &[
        (Id, &["id"]),
        (Guid, &["arn"]),
        (Time, &["createdAt"]),
        (Updated, &["updatedAt", "createdAt"]),
        (Title, &["title", "type"]),
        (Description, &["description"]),
        (Severity, &["severity"]),
        (Status, &["service.archived"]),
        (Host, &["resource.instanceDetails.instanceId"]),
        (
            User,
            &[
                "resource.accessKeyDetails.userName",
                "resource.kubernetesDetails.kubernetesUserDetails.username",
                "resource.rdsDbUserDetails.user",
            ],
        ),
        (Process, &["service.runtimeDetails.process.executablePath"]),
        (
            SrcIp,
            &[
                "service.action.networkConnectionAction.localIpDetails.ipAddressV4 if \
             service.action.networkConnectionAction.connectionDirection=OUTBOUND",
                "service.action.networkConnectionAction.localIpDetails.ipAddressV6 if \
             service.action.networkConnectionAction.connectionDirection=OUTBOUND",
                "service.action.networkConnectionAction.remoteIpDetails.ipAddressV4 if \
             service.action.networkConnectionAction.connectionDirection!=OUTBOUND",
                "service.action.networkConnectionAction.remoteIpDetails.ipAddressV6 if \
             service.action.networkConnectionAction.connectionDirection!=OUTBOUND",
                "service.action.awsApiCallAction.remoteIpDetails.ipAddressV4",
                "service.action.awsApiCallAction.remoteIpDetails.ipAddressV6",
                "service.action.kubernetesApiCallAction.remoteIpDetails.ipAddressV4",
                "service.action.kubernetesApiCallAction.remoteIpDetails.ipAddressV6",
                "service.action.rdsLoginAttemptAction.remoteIpDetails.ipAddressV4",
                "service.action.rdsLoginAttemptAction.remoteIpDetails.ipAddressV6",
                "service.action.portProbeAction.portProbeDetails.remoteIpDetails.ipAddressV4",
                "service.action.portProbeAction.portProbeDetails.remoteIpDetails.ipAddressV6",
            ],
        ),
        (
            DestIp,
            &[
                "service.action.networkConnectionAction.remoteIpDetails.ipAddressV4 if \
             service.action.networkConnectionAction.connectionDirection=OUTBOUND",
                "service.action.networkConnectionAction.remoteIpDetails.ipAddressV6 if \
             service.action.networkConnectionAction.connectionDirection=OUTBOUND",
                "service.action.networkConnectionAction.localIpDetails.ipAddressV4 if \
             service.action.networkConnectionAction.connectionDirection!=OUTBOUND",
                "service.action.networkConnectionAction.localIpDetails.ipAddressV6 if \
             service.action.networkConnectionAction.connectionDirection!=OUTBOUND",
                "service.action.portProbeAction.portProbeDetails.localIpDetails.ipAddressV4",
                "service.action.portProbeAction.portProbeDetails.localIpDetails.ipAddressV6",
            ],
        ),
        (Iocs, &["service.action.dnsRequestAction.domain"]),
    ],
    severity: Scale::bands(&[(0.1, Low), (4.0, Medium), (7.0, High), (9.0, Critical)]),
    status: &[("true", Triage::Closed)],
    ..Format::new("guardduty", "Amazon GuardDuty", Alerts)
};
