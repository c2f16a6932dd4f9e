//! What is parsed inside a value: times, indicators, numbers and encoded commands.

use serde_json::json;
use soc_core::record::{Alert, Indicator, Searchable, Time, Value};
use soc_core::text::{Untrusted, fold};

use crate::file::{self, OPTIONS};

/// A time never costs its alert, and reads the same once it has been shown.
pub(crate) fn time(input: &[u8]) {
    let read = |text: &str| -> Option<Time> {
        let alert = json!({"id": "1", "title": "Scan", "timestamp": text});
        let read = file::read(format!("{alert}\n"), &OPTIONS[0]);
        assert_eq!(read.records.len(), 1, "{read:?}");
        file::survives_storing(&read.records[0].1);
        read.records[0].1.time()
    };
    if let Some(time) = read(&String::from_utf8_lossy(input)) {
        let shown = time.to_string();
        assert_eq!(read(&shown).map(|again| again.to_string()), Some(shown));
    }
}

pub(crate) fn text(input: &[u8]) {
    let text = &*String::from_utf8_lossy(input);
    // The index stores an indicator as its normal form, and finds it by its key.
    let indicator = Indicator::parse(text);
    assert_eq!(Indicator::from(indicator.text()), indicator);
    Indicator::for_each_in(text, |found| {
        assert_eq!(Indicator::from(found.text()).key(), found.key())
    });

    let folded = fold(text);
    assert_eq!(fold(&folded), folded);
    if let Value::Number(number) = Value::of(text) {
        assert_eq!(Value::of(&number.to_string()), Value::Number(number));
    }
    assert!(!Untrusted::from(text).escaped().contains(char::is_control));

    let mut alert = Alert::new("1");
    alert.process = Some(text.into());
    let decoded: usize = Searchable::from(&alert).decoded().iter().map(String::len).sum();
    assert!(decoded <= 32 * text.len() + 64, "{decoded} bytes are decoded");
}
