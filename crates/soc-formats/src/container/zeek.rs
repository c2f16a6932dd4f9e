//! Zeek's tab-separated logs.

use std::borrow::Cow;
use std::fmt::Write;
use std::sync::LazyLock;

use super::columns::{Column, Columns, short_name};
use super::escapes::unescape_bytes;
use super::lines::is_comment;
use super::{Entry, Recogniser};
use crate::document::{Document, Name, Shape};
use crate::encoding::decode;
use crate::kind::Kind;

/// The format of its logs other than notices and intel.
pub(crate) const EVENTS: &str = "zeek-events";
/// Where Zeek's JSON has the name of the log.
const LOG: &str = "_path";

/// The logs that Zeek itself writes.
const LOGS: &str = "analyzer capture_loss conn dce_rpc dhcp dnp3 dns dpd files ftp http intel irc \
    kerberos known_certs known_hosts known_services ldap ldap_search modbus mqtt_connect \
    mqtt_publish mqtt_subscribe mysql ntlm ntp ocsp packet_filter pe postgresql quic radius rdp \
    redis reporter rfb sip smb_cmd smb_files smb_mapping smtp snmp socks software ssh ssl stats \
    tunnel websocket weird x509";

/// The log that a file such as `dns.10:00:00-11:00:00.log.gz` is named after. An archive's name
/// may stand before it.
pub(crate) fn log_of_file(file_name: &str) -> Option<&'static str> {
    let own = file_name.rsplit(['/', '\\', ' ']).next()?.split(['.', '-']).next()?;
    let own = own.strip_prefix("json_streaming_").unwrap_or(own);
    // Corelight puts the date after an underscore.
    let own = own.split_once("_20").map_or(own, |(log, _)| log);
    LOGS.split(' ').find(|log| log.eq_ignore_ascii_case(own))
}

/// JSON has no heading and leaves out what is unset, so a row may show nothing of its log.
pub(crate) fn name_log(document: &mut Document, log: &str) {
    static NAME: LazyLock<Name> = LazyLock::new(|| Name::new(LOG));
    if !document.has(&NAME) {
        document.start_derived();
        document.push_item(LOG, LOG, log, Shape::Text);
    }
}

/// Whether the line is one of a Zeek log's heading, or a row that fits `columns`.
pub(super) fn is_line(line: &str, columns: &Columns) -> bool {
    let words =
        ["separator", "set_separator", "empty_field", "unset_field", "path", "open", "close"];
    match line.strip_prefix('#').and_then(|rest| rest.split_once([' ', '\t'])) {
        Some((word, _)) => words.contains(&word) || ["fields", "types"].contains(&word),
        None => columns.all.len() > 1 && count_cells(line) == columns.all.len(),
    }
}

fn count_cells(line: &str) -> usize {
    memchr::memchr_iter(b'\t', line.as_bytes()).count() + 1
}

pub(super) fn entry(
    line: &str,
    document: &mut Document,
    columns: &mut Columns,
    formats: &dyn Recogniser,
) -> Entry {
    if let Some(names) = line.strip_prefix("#fields\t") {
        columns.rename(names.trim_end().split('\t'), document);
        if formats.kind_of(document).is_none() {
            document.push(LOG, &columns.log);
        }
        columns.are_events = formats.kind_of(document) == Some(Kind::Events);
        return Entry::Header;
    } else if let Some(types) = line.strip_prefix("#types\t") {
        // In other kinds of record a set stays one text, as their ids are built on that.
        for (column, name) in columns.all.iter_mut().zip(types.split('\t')) {
            column.is_list = columns.are_events && name.contains('[');
        }
        return Entry::Nothing;
    } else if let Some(log) = line.strip_prefix("#path\t") {
        columns.log = short_name(log.trim()).into();
        return Entry::Nothing;
    }
    let (count, named) = (count_cells(line), columns.all.len());
    let is_padded = count == named + 1 && line.ends_with('\t');
    if count != named && is_comment(line) {
        return Entry::Nothing;
    } else if count != named && !is_padded {
        return Entry::Broken(format!(
            "the row has {count} cells but #fields names {named}; mend or remove it"
        ));
    }
    document.is_row = true;
    for (column, cell) in columns.all.iter().zip(line.split('\t').map(str::trim)) {
        match column.is_list && !is_unset(cell) {
            true => push_elements(column, cell, document),
            false => column.push(&value(cell), document),
        }
    }
    if columns.are_events {
        document.start_derived();
        document.push_item(LOG, LOG, &columns.log, Shape::Text);
    }
    Entry::Document
}

/// Names them as JSON's would be. A comma inside an element is escaped.
fn push_elements(column: &Column, cell: &str, document: &mut Document) {
    let mut name = String::with_capacity(column.name.len() + 4);
    for (index, element) in cell.split(',').enumerate().filter(|(_, it)| !is_unset(it)) {
        name.clear();
        let _ = write!(name, "{}.{index}", column.name);
        document.push_item(&name, &column.normal, &value(element), Shape::Text);
    }
}

fn is_unset(cell: &str) -> bool {
    matches!(cell, "-" | "(empty)")
}

fn value(cell: &str) -> Cow<'_, str> {
    match cell {
        _ if is_unset(cell) => "".into(),
        _ if cell.contains('\\') => decode(&unescape_bytes(cell, b"\\")).into_owned().into(),
        _ => cell.into(),
    }
}
