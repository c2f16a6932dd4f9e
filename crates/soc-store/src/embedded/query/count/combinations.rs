//! Gives a document with several values a row for each combination of its different ones.

#![expect(clippy::indexing_slicing, reason = "each array is sized for all rows or codes")]

use soc_core::port::{Count, PortError};

use super::rows::Key;

/// Leaves each row one code in each key. Returns the document's own row for each row that was added.
pub(super) fn add_combinations(keys: &mut [Key]) -> Result<Vec<u32>, PortError> {
    if let [Key { codes, ids }] = keys
        && codes.more.is_sorted_by(|a, b| a.0 < b.0)
    {
        // The usual case: one field, and no document with more than two values.
        let mut more = std::mem::take(&mut codes.more);
        more.retain(|(row, code)| ids[*code as usize] != ids[codes.first[*row as usize] as usize]);
        codes.first.extend(more.iter().map(|(_, code)| code));
        return Ok(more.into_iter().map(|(row, _)| row).collect());
    }
    let more = Vec::from_iter(keys.iter_mut().map(|key| std::mem::take(&mut key.codes.more)));
    let mut more = Vec::from_iter(more.iter().map(|own| own.iter().peekable()));
    let (mut copied, mut different) = (Vec::new(), vec![Vec::new(); keys.len()]);
    while let Some(row) = more.iter_mut().filter_map(|own| Some(own.peek()?.0)).min() {
        for ((Key { codes, ids }, more), own) in keys.iter().zip(&mut more).zip(&mut different) {
            own.clear();
            own.extend(Some(codes.first[row as usize]).filter(|code| *code != 0));
            while let Some((_, code)) = more.next_if(|(own, _)| *own == row) {
                own.push(*code);
            }
            // Two need no sorting to show whether they are one value.
            if own.len() > 2 {
                own.sort_unstable_by_key(|code| ids[*code as usize]);
            }
            own.dedup_by_key(|code| ids[*code as usize]);
        }
        let combinations = different.iter().fold(1_usize, |all, own| all.saturating_mul(own.len()));
        if combinations > Count::MAX_GROUPS_OF_A_RECORD || copied.len() > Count::MAX_GROUPS {
            return Err(PortError::TooLarge);
        }
        for combination in 0..combinations as u32 {
            let mut rest = combination;
            for (key, own) in keys.iter_mut().zip(&different) {
                let code = own[(rest % own.len() as u32) as usize];
                rest /= own.len() as u32;
                match combination {
                    0 => key.codes.first[row as usize] = code,
                    _ => key.codes.first.push(code),
                }
            }
            copied.extend((combination > 0).then_some(row));
        }
    }
    Ok(copied)
}
