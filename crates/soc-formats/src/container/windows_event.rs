//! One Windows event's XML, with its values under their bare names.

use quick_xml::Reader;
use quick_xml::escape::{resolve_xml_entity, unescape};
use quick_xml::events::{BytesStart, Event};

use super::{Entry, TOO_LARGE};
use crate::document::Document;

const FORMAT: &str = "windows";

/// An event's data may use these names too, and must not pass for what Windows itself recorded.
const SYSTEM_NAMES: [&str; 12] = [
    "Channel",
    "Computer",
    "EventID",
    "EventRecordID",
    "Keywords",
    "Level",
    "Opcode",
    "Provider",
    "Task",
    "TimeCreated",
    "UserID",
    "Version",
];

/// Which child of `<Event>` is being read.
#[derive(Clone, Copy, PartialEq)]
enum Section {
    System,
    Data,
    Rendering,
}

pub(super) fn entry(xml: &str, document: &mut Document) -> Entry {
    document.clear();
    document.format = Some(FORMAT);
    match read(xml, document) {
        Some(()) if document.is_full() => Entry::Broken(TOO_LARGE.into()),
        Some(()) => Entry::Document,
        None => Entry::Broken("the event is not well-formed XML; export it again".into()),
    }
}

/// Adds what an event says before it breaks off, if it does: syslog cuts a long line short.
pub(crate) fn read_start(xml: &str, document: &mut Document) {
    // Sentinel keeps only this section.
    let _ = match xml.starts_with("<EventData") || xml.starts_with("<UserData") {
        true => read(&format!("<Event>{xml}"), document),
        false => read(xml, document),
    };
}

fn read(xml: &str, document: &mut Document) -> Option<()> {
    let mut reader = Reader::from_str(xml);
    reader.config_mut().expand_empty_elements = true;
    reader.config_mut().allow_dangling_amp = true;
    let (mut depth, mut section) = (0_usize, Section::Data);
    // Of the innermost element, until it turns out to hold others.
    let (mut name, mut value) = (String::new(), String::new());
    loop {
        match reader.read_event().ok()? {
            Event::Start(element) => {
                depth += 1;
                name.clear();
                value.clear();
                match (depth, element.local_name().into_inner()) {
                    (1, _) => {}
                    (2, "System") => section = Section::System,
                    (2, "RenderingInfo") => section = Section::Rendering,
                    (2, own) => {
                        section = Section::Data;
                        name.push_str(own);
                    }
                    _ => open(&element, section, &mut name, document)?,
                }
            }
            Event::Text(text) => value.push_str(&text),
            Event::CData(text) => value.push_str(&text),
            Event::GeneralRef(entity) => match entity.resolve_char_ref() {
                Ok(Some(character)) => value.push(character),
                _ => match resolve_xml_entity(&entity) {
                    Some(text) => value.push_str(text),
                    None => value.extend(["&", &entity, ";"]),
                },
            },
            Event::End(_) => {
                depth = depth.checked_sub(1)?;
                if !name.is_empty() && !value.trim().is_empty() {
                    push(document, section, &name, &value);
                }
                name.clear();
            }
            Event::Eof => {
                if depth > 0 && !name.is_empty() && !value.trim().is_empty() {
                    push(document, section, &name, &value);
                }
                return (depth == 0).then_some(());
            }
            _ => {}
        }
    }
}

/// Adds an element's attributes, and sets the name of its text.
fn open(
    element: &BytesStart<'_>,
    section: Section,
    name: &mut String,
    document: &mut Document,
) -> Option<()> {
    let own = element.local_name().into_inner();
    name.push_str(own);
    for attribute in element.attributes().with_checks(false) {
        let attribute = attribute.ok()?;
        let value = unescape(&attribute.value).unwrap_or_else(|_| attribute.value.clone());
        match (section, own, attribute.key.0) {
            (_, _, key) if key.starts_with("xmlns") => {}
            _ if value.is_empty() || document.is_full() => {}
            (Section::Data, "Data" | "ComplexData", "Name") => value.as_ref().clone_into(name),
            (Section::System, "Provider", "Name") | (Section::System, _, "SystemTime") => {
                document.push(own, &value);
            }
            (Section::System, "Provider", "Guid") => document.push("ProviderGuid", &value),
            // Many events have a `ProcessID` of their own, and this one is only the logger's.
            (Section::System, _, "ProcessID") => document.push("ExecutionProcessID", &value),
            (Section::System, _, key) => document.push(key, &value),
            (_, _, key) => push(document, section, &format!("{own}.{key}"), &value),
        }
    }
    Some(())
}

fn push(document: &mut Document, section: Section, name: &str, value: &str) {
    // guard: format_windows_system_names
    let is_systems = || SYSTEM_NAMES.iter().any(|own| own.eq_ignore_ascii_case(name));
    match section {
        Section::Data if is_systems() => document.push(&format!("EventData.{name}"), value),
        Section::Rendering if name != "Message" => {
            document.push(&format!("RenderingInfo.{name}"), value);
        }
        _ => document.push(name, value),
    }
}
