//! What NXLog and Logstash put around a Windows event's own data.

use std::fmt::{self, Display};
use std::io::Result;
use std::sync::LazyLock;

use fastrand::Rng;

use super::processes::Host;
use super::text::uuid;
use super::{Day, Log, Time};
use crate::random::RngExt;

/// An event's own fields.
pub(super) type Data<'d> = [(&'d str, &'d dyn Display)];

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Provider {
    Sysmon,
    Security,
    PowerShell,
}

/// An event's provider, id and title.
pub(super) struct Kind<'k>(pub(super) Provider, pub(super) u32, pub(super) &'k str);

/// It stands for the paragraphs that end the message of every logon and process start.
static EXPLANATION: LazyLock<String> = LazyLock::new(|| {
    let rng = &mut Rng::with_seed(6);
    Vec::from_iter((0..130).map(|_| Rng::with_seed(rng.skewed(80)).word())).join(" ")
});

pub(super) fn emit(
    day: &mut Day<'_>,
    host: &mut Host,
    time: Time,
    Kind(provider, id, title): Kind<'_>,
    data: &Data<'_>,
) -> Result<()> {
    let (name, channel) = match provider {
        Provider::Sysmon => ("Microsoft-Windows-Sysmon", "Microsoft-Windows-Sysmon/Operational"),
        Provider::Security => ("Microsoft-Windows-Security-Auditing", "Security"),
        Provider::PowerShell => {
            ("Microsoft-Windows-PowerShell", "Microsoft-Windows-PowerShell/Operational")
        }
    };
    let time = Time(time.0 / 1_000 * 1_000);
    let utc = time.milliseconds(' ');
    let first: &Data<'_> = &[("RuleName", &"-"), ("UtcTime", &utc)];
    let data = first.iter().filter(|_| provider == Provider::Sysmon).chain(data);
    let message = fmt::from_fn(|f| {
        write!(f, "{title}:")?;
        data.clone().try_for_each(|(name, value)| write!(f, "\r\n{name}: {value}"))?;
        if matches!(id, 4624 | 4688) { write!(f, "\r\n\r\n{}", *EXPLANATION) } else { Ok(()) }
    });

    let (rng, record) = (&mut day.rng, &mut day.record);
    let service = &mut Rng::with_seed(host.seed ^ provider as u64);
    let received = Time(time.0 + rng.u64(..3_000_000));
    host.last_record += 1;
    record.text("EventTime", time.seconds(' ')).text("Hostname", &host.name);
    if provider == Provider::Security {
        record.bare("Keywords", -9_214_364_837_600_034_816_i64).text("EventType", "AUDIT_SUCCESS");
    } else {
        record.bare("Keywords", i64::MIN).text("EventType", "INFO");
        record.text("Domain", "NT AUTHORITY").text("AccountName", "SYSTEM");
        record.text("UserID", "S-1-5-18").text("AccountType", "User");
    }
    record.bare("SeverityValue", 2).text("Severity", "INFO").bare("EventID", id);
    let provider_guid = uuid(&mut Rng::with_seed(provider as u64)).to_ascii_uppercase();
    record.text("SourceName", name).text("ProviderGuid", format_args!("{{{provider_guid}}}"));
    record.bare("Version", 2 + id % 4).bare("Task", id).bare("OpcodeValue", 0);
    record.bare("RecordNumber", host.last_record);
    record.bare("ExecutionProcessID", 4 * service.u32(100..3_000));
    record.bare("ThreadID", 4 * (service.u64(100..3_000) + rng.skewed(8)));
    record.text("Channel", channel).text("Message", message);
    record.text("Category", title).text("Opcode", "Info");
    data.clone().for_each(|(name, value)| _ = record.text(name, value));
    record.text("EventReceivedTime", received.seconds(' '));
    record.text("SourceModuleName", "eventlog").text("SourceModuleType", "im_msvistalog");
    record.text("@timestamp", format_args!("{}Z", time.milliseconds('T'))).text("@version", 1);
    record.other("host", "collector.corp.example").bare("port", service.u16(49_152..));
    record.array("tags", |list| _ = list.text("", "windows"));
    day.emit(Log::Windows, time)
}
