//! Reads the ids off a finished answer, so that the trail has exactly those that the model saw.

use std::borrow::Cow;
use std::fmt;

use serde::Deserialize;
use serde::de::{DeserializeSeed, Deserializer, MapAccess, SeqAccess, Visitor};

/// The members of an answer whose keys are a record's own.
const OF_RECORD: [&str; 2] = ["fields", "highlights"];

/// One pass over an answer's JSON, which builds no tree.
#[derive(Default)]
pub(super) struct Reading<'j> {
    /// An object's own id comes before those inside it.
    ids: Vec<Cow<'j, str>>,
    /// The keys so far of the objects that are open.
    keys: Vec<Cow<'j, str>>,
    pub(super) repeats_a_key: bool,
}

#[derive(Deserialize)]
struct Key<'j>(#[serde(borrow)] Cow<'j, str>);

impl<'j> Reading<'j> {
    pub(super) fn of(json: &'j str) -> serde_json::Result<Self> {
        let mut reading = Self::default();
        (&mut reading).deserialize(&mut serde_json::Deserializer::from_str(json))?;
        Ok(reading)
    }

    /// Each once.
    pub(super) fn into_ids(self) -> Vec<String> {
        let mut ids = Vec::<String>::with_capacity(self.ids.len());
        for id in self.ids {
            if !ids.iter().any(|seen| *seen == id) {
                ids.push(id.into_owned());
            }
        }
        ids
    }
}

/// It gives a value's text, if that is a string.
impl<'j> DeserializeSeed<'j> for &mut Reading<'j> {
    type Value = Option<Cow<'j, str>>;

    fn deserialize<D: Deserializer<'j>>(self, json: D) -> Result<Self::Value, D::Error> {
        json.deserialize_any(self)
    }
}

impl<'j> Visitor<'j> for &mut Reading<'j> {
    type Value = Option<Cow<'j, str>>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("JSON")
    }

    fn visit_map<A: MapAccess<'j>>(self, mut members: A) -> Result<Self::Value, A::Error> {
        let (first_id, first_key) = (self.ids.len(), self.keys.len());
        let (mut id, mut example_id, mut is_record) = (None, None, true);
        while let Some(Key(key)) = members.next_key()? {
            let ids_before = self.ids.len();
            let text = members.next_value_seed(&mut *self)?;
            match &*key {
                "id" => id = Some(text),
                "example_id" => example_id = Some(text),
                // A lookup that finds nothing repeats its key, which may be called `id`.
                // guard: result_ids_lookup
                "result_code" => is_record = text.as_deref() == Some("OK"),
                // A record's own field may be called `id` too.
                // guard: result_ids_fields
                name if OF_RECORD.contains(&name) => self.ids.truncate(ids_before),
                _ => {}
            }
            self.repeats_a_key |= self.keys.iter().skip(first_key).any(|earlier| *earlier == key);
            self.keys.push(key);
        }
        self.keys.truncate(first_key);
        if let Some(own) = id.or(example_id).flatten().filter(|_| is_record) {
            self.ids.insert(first_id, own);
        }
        Ok(None)
    }

    fn visit_seq<A: SeqAccess<'j>>(self, mut items: A) -> Result<Self::Value, A::Error> {
        while items.next_element_seed(&mut *self)?.is_some() {}
        Ok(None)
    }

    fn visit_borrowed_str<E>(self, text: &'j str) -> Result<Self::Value, E> {
        Ok(Some(text.into()))
    }

    fn visit_str<E>(self, text: &str) -> Result<Self::Value, E> {
        Ok(Some(text.to_owned().into()))
    }

    fn visit_bool<E>(self, _: bool) -> Result<Self::Value, E> {
        Ok(None)
    }

    fn visit_i64<E>(self, _: i64) -> Result<Self::Value, E> {
        Ok(None)
    }

    fn visit_u64<E>(self, _: u64) -> Result<Self::Value, E> {
        Ok(None)
    }

    fn visit_f64<E>(self, _: f64) -> Result<Self::Value, E> {
        Ok(None)
    }

    fn visit_unit<E>(self) -> Result<Self::Value, E> {
        Ok(None)
    }
}
