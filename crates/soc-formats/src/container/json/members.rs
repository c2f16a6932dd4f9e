//! Steps through a wrapper's members, to the records and to what it says of itself.

use super::markers::lists_no_records;
use super::skip::Bound;
use super::wrappers::Member;
use super::{Fault, Nesting, Value, Wrappers, Wrapping, flatten, strings};
use crate::container::{Flow, SMALL_WINDOW, Walk};
use crate::document::{Name, push_normal};
use crate::kind::Kind;

impl Walk<'_, '_> {
    /// Steps through a wrapper, or through its member at the path `parent`.
    pub(super) fn members(
        &mut self,
        how: &Wrapping,
        parent: Option<&str>,
        nesting: &Nesting,
    ) -> Flow<Value> {
        self.input.consume(1);
        loop {
            self.report_progress(false)?;
            match self.next_byte()? {
                None | Some(b'{') => return Ok(Value::Unclosed),
                Some(b'}') => break,
                Some(b',') => self.input.consume(1),
                Some(_) if self.member(how, parent, nesting)? == Value::Unclosed => {
                    return Ok(Value::Unclosed);
                }
                Some(_) => {}
            }
        }
        self.input.consume(1);
        Ok(Value::Read)
    }

    fn member(&mut self, how: &Wrapping, parent: Option<&str>, nesting: &Nesting) -> Flow<Value> {
        let line = self.input.line;
        let Some(name) = self.member_name()? else {
            self.skip_value(Bound::NextElement)?;
            if self.next_byte()?.is_some() {
                self.broken(line, Fault::Syntax.message())?;
            }
            return Ok(Value::Read);
        };
        let mut path = parent.unwrap_or_default().to_owned();
        push_normal(&mut path, &name);
        let own_name = Name::new(&name);
        let mut nesting = nesting.clone();
        if let Wrapping::Keyed(field) = how {
            nesting.inherited.retain(|(inherited, _)| inherited != field);
            nesting.inherited.push((field.clone(), name));
        }
        let value = self.input.window(SMALL_WINDOW)?;
        let mut holds_records = || {
            let first = value.strip_prefix(b"[").map(<[u8]>::trim_ascii_start);
            first.filter(|first| first.starts_with(b"{")).is_some_and(|first| {
                self.document.clear();
                // An element that the window cuts is judged by its start.
                let _ = flatten(first, "", &mut self.document);
                self.sink.recogniser().is_header(&self.document)
            })
        };
        let member = match how {
            Wrapping::AnyList if lists_no_records(own_name.as_str(), value) => Member::Skip,
            _ => how.member(&path, parent.is_none(), value),
        };
        // Beside a list of a known name there may be more records. A MISP event's are proposals.
        let is_plain_wrapper =
            matches!(how, Wrapping::KnownLists(_)) && nesting.inherited.is_empty();
        let member = match member {
            Member::Skip if is_plain_wrapper && holds_records() => Member::List,
            member => member,
        };
        self.page.lists += u64::from(value.starts_with(b"["));
        match (&member, how) {
            (Member::Record, Wrapping::Single(_)) => {}
            (Member::Record, _) => self.page.count(value),
            (Member::Skip | Member::Enter, _) => {
                self.page.markers.note_member(own_name.as_str(), value, &mut self.document);
            }
            _ => {}
        }
        match member {
            Member::Rows(table) => self.table_rows(table),
            Member::List => {
                nesting.inherited.extend(Wrappers::list_name(&path));
                self.array(&Nesting { kind: Kind::from_word(&path), ..nesting })
            }
            Member::Record => self.inner_object(&nesting),
            Member::Enter => {
                let (markers, lists) = (self.page.markers, self.page.lists);
                let value = self.members(how, Some(&path), &nesting)?;
                // A total that stands beside no list counts something else.
                if self.page.lists == lists {
                    self.page.markers = markers;
                }
                Ok(value)
            }
            Member::Indicators(kind) => {
                self.resumable = false;
                nesting.inherited = vec![("type".into(), kind.into())];
                self.members(&Wrapping::Keyed("value".into()), Some(&path), &nesting)
            }
            Member::Skip => {
                if matches!(how, Wrapping::Keyed(_)) && parent.is_some() {
                    self.broken(line, "the member is not a JSON object; mend or remove it")?;
                }
                self.skip_value(Bound::NextElement).map(|()| Value::Read)
            }
        }
    }

    /// Moves past `"name":`, to the value.
    fn member_name(&mut self) -> Flow<Option<String>> {
        let Ok((name, length)) = strings::string(self.input.window(SMALL_WINDOW)?) else {
            return Ok(None);
        };
        let name = name.into_owned();
        self.input.consume(length);
        if self.next_byte()? != Some(b':') {
            return Ok(None);
        }
        self.input.consume(1);
        Ok(self.next_byte()?.map(|_| name))
    }
}
