//! Cases and tickets.

use soc_core::record::Severity::{Critical, High, Info, Low, Medium};
use soc_core::record::Status::{Closed as Done, InProgress};

use crate::kind::Kind::Incidents;
use crate::mapping::Field::*;
use crate::mapping::{Embedded, Format, Scale};
use crate::time::DateOrder;

pub(super) const THEHIVE: Format = Format {
    recognised_by: &["_type=case", "caseId & title & tlp & !_type"],
    only: "_type?=case",
    fields: &[
        (Id, &["number", "caseId"]),
        (Guid, &["_id"]),
        (Time, &["_createdAt", "createdAt", "startDate"]),
        (Updated, &["_updatedAt", "updatedAt", "_createdAt", "createdAt"]),
        (Title, &["title"]),
        (Description, &["description"]),
        (Severity, &["severity"]),
        (Status, &["stage", "status"]),
        (Owner, &["assignee", "owner"]),
        (Techniques, &["tags"]),
    ],
    severity: Scale::bands(&[(1.0, Low), (2.0, Medium), (3.0, High), (4.0, Critical)]),
    status: &[("deleted", Done), ("duplicated", Done)],
    ..Format::new("thehive", "TheHive 3, 4 and 5", Incidents)
};

pub(super) const SENTINEL: Format = Format {
    recognised_by: &["properties.incidentNumber", "IncidentNumber & IncidentName"],
    fields: &[
        (Id, &["properties.incidentNumber", "IncidentNumber"]),
        (Guid, &["IncidentName", "name"]),
        (Time, &["properties.createdTimeUtc", "CreatedTime", "CreatedTime [UTC]"]),
        (
            Updated,
            &["properties.lastModifiedTimeUtc", "LastModifiedTime", "LastModifiedTime [UTC]"],
        ),
        (Title, &["properties.title", "Title"]),
        (Description, &["properties.description", "Description"]),
        (Severity, &["properties.severity", "Severity"]),
        (Status, &["properties.status", "Status"]),
        (Owner, &["properties.owner.assignedTo", "properties.owner.email", "Owner.assignedTo"]),
        (RelatedAlerts, &["properties.alerts.properties.systemAlertId", "AlertIds"]),
        (Techniques, &["properties.additionalData.techniques", "AdditionalData.techniques"]),
    ],
    embedded: &[("Owner", Embedded::Json), ("AdditionalData", Embedded::Json)],
    // Sentinel's incidents are New until someone takes them up.
    status: &[("active", InProgress)],
    ..Format::new("sentinel", "Sentinel incidents", Incidents)
};

pub(super) const DEFENDER: Format = Format {
    recognised_by: &["incidentId & incidentName"],
    fields: &[
        (Id, &["incidentId"]),
        (Time, &["createdTime"]),
        (Updated, &["lastUpdateTime"]),
        (Title, &["incidentName"]),
        (Severity, &["severity"]),
        (Status, &["status"]),
        (Owner, &["assignedTo"]),
        (RelatedAlerts, &["alerts.alertId"]),
        (Techniques, &["alerts.mitreTechniques"]),
        (Host, &["alerts.devices.deviceDnsName"]),
        (User, &["alerts.entities.accountName", "alerts.entities.userPrincipalName"]),
        (Iocs, &["alerts.entities.url", "alerts.entities.ipAddress", "alerts.entities.sha256"]),
    ],
    // It was merged into another.
    status: &[("redirected", Done)],
    ..Format::new("defender", "Defender API incidents", Incidents)
};

pub(super) const GRAPH: Format = Format {
    // Both APIs serve the same incidents under the same numbers.
    prefix: Some("defender"),
    recognised_by: &[
        "displayName & createdDateTime & severity",
        "@odata.type=#microsoft.graph.security.incident",
    ],
    fields: &[
        (Id, &["id"]),
        (Time, &["createdDateTime"]),
        (Updated, &["lastUpdateDateTime"]),
        (Title, &["displayName"]),
        (Description, &["description", "summary"]),
        (Severity, &["severity"]),
        (Status, &["status"]),
        (Owner, &["assignedTo"]),
        (RelatedAlerts, &["alerts.id"]),
        (Techniques, &["alerts.mitreTechniques"]),
        (Host, &["alerts.evidence.deviceDnsName"]),
        (User, &["alerts.evidence.userAccount.accountName"]),
        (
            Iocs,
            &[
                "alerts.evidence.url",
                "alerts.evidence.ipAddress",
                "alerts.evidence.fileDetails.sha256",
            ],
        ),
    ],
    status: &[("redirected", Done), ("awaiting action", InProgress)],
    ..Format::new("graph", "Microsoft Graph incidents", Incidents)
};

pub(super) const IRIS: Format = Format {
    recognised_by: &["case_id & case_soc_id", "case_id & case_uuid", "case_id & soc_id"],
    fields: &[
        (Id, &["case_id"]),
        (Guid, &["case_uuid"]),
        (Time, &["initial_date", "case_open_date", "open_date"]),
        (Title, &["case_name", "name"]),
        (Description, &["case_description", "description"]),
        // Its `severity_id` is not in the order of severity.
        (Severity, &["severity.severity_name", "severity_name"]),
        (Status, &["state_name", "state.state_name"]),
        (Closed, &["case_close_date", "close_date"]),
        (Owner, &["owner", "owner.user_name"]),
        (Techniques, &["case_tags", "tags.tag_title"]),
    ],
    status: &[
        ("containment", InProgress),
        ("eradication", InProgress),
        ("recovery", InProgress),
        ("post-incident", InProgress),
        ("reporting", InProgress),
    ],
    date_order: Some(DateOrder::MonthFirst),
    ..Format::new("iris", "DFIR-IRIS", Incidents)
};

pub(super) const SERVICENOW: Format = Format {
    recognised_by: &[
        "number & short_description",
        "number & opened_at & state",
        "number.value & short_description.value",
    ],
    fields: &[
        (Id, &["number", "number.value"]),
        (Time, &["opened_at", "opened_at.value", "Opened", "sys_created_on", "Created"]),
        (Updated, &["sys_updated_on", "sys_updated_on.value", "Updated"]),
        (Title, &["short_description", "short_description.value"]),
        (Description, &["description", "description.value"]),
        (Severity, &["priority", "priority.value"]),
        (Status, &["active", "state", "state.value", "incident_state"]),
        (Owner, &["assigned_to", "assigned_to.display_value", "assigned_to.value"]),
        (Host, &["cmdb_ci", "cmdb_ci.display_value", "Configuration item"]),
    ],
    severity: Scale::bands(&[(1.0, Critical), (2.0, High), (3.0, Medium), (4.0, Low), (5.0, Info)]),
    status: &[
        ("false", Done),
        ("2", InProgress),
        ("3", InProgress),
        ("6", Done),
        ("7", Done),
        ("8", Done),
        ("analysis", InProgress),
        ("contain", InProgress),
        ("eradicate", InProgress),
        ("recover", InProgress),
        ("review", InProgress),
    ],
    ..Format::new("servicenow", "ServiceNow incidents", Incidents)
};

/// The same fields with other codes: 3 is Closed here, and On Hold there.
pub(super) const SERVICENOW_SECURITY: Format = Format {
    label: "ServiceNow security incidents",
    recognised_by: &["number~SIR & short_description", "number.value~SIR & short_description"],
    status: &[
        ("false", Done),
        ("3", Done),
        ("7", Done),
        ("16", InProgress),
        ("18", InProgress),
        ("19", InProgress),
        ("20", InProgress),
        ("100", InProgress),
        ("analysis", InProgress),
        ("contain", InProgress),
        ("eradicate", InProgress),
        ("recover", InProgress),
        ("review", InProgress),
    ],
    ..SERVICENOW
};

/// Jira translates its export. These are its English, Spanish, German and French words.
pub(super) const JIRA: Format = Format {
    recognised_by: &[
        "Issue key & Summary",
        "Work item key & Summary",
        "Clave de incidencia",
        "Vorgangsschlüssel",
        "Clé de ticket",
    ],
    fields: &[
        (
            Id,
            &[
                "Issue key",
                "Work item key",
                "Clave de incidencia",
                "Vorgangsschlüssel",
                "Clé de ticket",
            ],
        ),
        (Time, &["Created", "Creada", "Erstellt", "Création"]),
        (Updated, &["Updated", "Actualizada", "Aktualisiert", "Mise à jour"]),
        (Title, &["Summary", "Resumen", "Zusammenfassung", "Résumé"]),
        (Description, &["Description", "Descripción", "Beschreibung"]),
        (Severity, &["Priority", "Prioridad", "Priorität", "Priorité"]),
        (Status, &["Status Category", "Status", "Estado", "État"]),
        (
            Closed,
            &[
                "Resolved",
                "Resuelta",
                "Erledigt",
                "Résolue",
                "Resolution if Resolution!=Unresolved",
            ],
        ),
        (
            Owner,
            &[
                "Assignee",
                "Persona asignada",
                "Zugewiesene Person",
                "Bearbeiter",
                "Personne assignée",
            ],
        ),
        (Techniques, &["Labels", "Etiquetas", "Stichwörter", "Étiquettes"]),
    ],
    severity: Scale {
        bands: &[],
        own_words: &[
            ("baja", Low),
            ("media", Medium),
            ("alta", High),
            ("niedrig", Low),
            ("mittel", Medium),
            ("hoch", High),
            ("basse", Low),
            ("moyenne", Medium),
            ("haute", High),
        ],
    },
    status: &[
        ("won't do", Done),
        ("declined", Done),
        ("en curso", InProgress),
        ("in arbeit", InProgress),
        ("en cours", InProgress),
        ("completado", Done),
        ("finalizada", Done),
        ("listo", Done),
        ("cerrada", Done),
        ("fertig", Done),
        ("erledigt", Done),
        ("geschlossen", Done),
        ("terminé", Done),
    ],
    ..Format::new("jira", "Jira CSV", Incidents)
};
