//! Tells equal alerts or events in one file apart.

use soc_core::record::{Alert, Event, Identity, Key, RecordKind};

/// Whether alerts with this one's key are versions of it, of which the latest is served. If not,
/// those in the same file are separate events: see [`make_repeat`].
pub fn is_versioned(alert: &Alert) -> bool {
    alert.updated.is_some()
}

/// Gives `alert`, as it was read, the key and id that it has after `earlier` alerts with the same
/// key in the same file. It does nothing if `earlier` is 0 or the alert [is versioned](is_versioned).
pub fn make_repeat(alert: &mut Alert, earlier: u64) {
    if earlier == 0 || is_versioned(alert) {
        return;
    }
    let first = &alert.identity;
    let key = repeat_key(first.key(), earlier);
    let (id, original) = (first.id().raw(), first.original().map(|original| original.raw()));
    alert.identity = match id.strip_suffix(&format!(":{:016x}", first.key().0)) {
        Some(format) => Identity::hashed(format, original, key),
        None => Identity::native(RecordKind::Alerts, Some(id), key),
    };
}

/// Gives `event`, as it was read, the key and id that it has after `earlier` events with the same
/// key in the same file. It does nothing if `earlier` is 0.
pub fn make_event_repeat(event: &mut Event, earlier: u64) {
    if earlier > 0 {
        let first = &event.identity;
        let format = first.id().raw().rsplit_once(':').map_or("", |(format, _)| format);
        event.identity = Identity::hashed(format, None, repeat_key(first.key(), earlier));
    }
}

fn repeat_key(first: Key, earlier: u64) -> Key {
    Key::of([first.0.to_le_bytes(), earlier.to_le_bytes()])
}
