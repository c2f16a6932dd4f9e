//! Checks the product's answers against the generator's facts and the peers' answers.

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use super::peers::Peer;
use super::questions::Question;

/// `answers` has one for each call of the question, or `None` where the product refused.
pub(super) fn check(question: &Question, answers: &[Option<Value>], peers: &[Peer]) -> Result<()> {
    let (pointer, expected) = &question.expected;
    for answer in answers.iter().flatten() {
        let is_right = answer.pointer(pointer).is_some_and(|found| match expected {
            Value::Null => found.as_f64() > Some(0.0),
            _ => found == expected,
        });
        let is_complete = answer.pointer("/coverage/complete") == Some(&json!(true));
        let wanted = if expected.is_null() { "more than 0".into() } else { expected.to_string() };
        ensure!(is_right, "expected {wanted} at {pointer}: {answer}");
        ensure!(is_complete, "incomplete: {answer}");
    }
    for (n, call) in question.calls_for_peers().into_iter().enumerate() {
        let ours = answers.get(n).and_then(Option::as_ref);
        let mut said = Vec::from_iter(ours.map(|answer| ("soc-mcp", comparable_part(answer))));
        for peer in peers {
            let answer = peer.questions.get(question.name).and_then(|asked| asked.answers.get(n));
            said.push((peer.name, answer.context("a peer's answer is missing")?.clone()));
        }
        said.iter_mut().for_each(|(_, answer)| settle_ties(answer));
        for [(one, first), (other, second)] in said.array_windows() {
            ensure!(first == second, "to {call}\n  {one} says {first}\n  {other} says {second}");
        }
    }
    Ok(())
}

/// The answer as the peers give it.
fn comparable_part(answer: &Value) -> Value {
    let rows = |name| answer.get(name).and_then(Value::as_array).into_iter().flatten();
    if answer.get("ancestors").is_some() {
        let number = |row: &Value, name| text(row.get(name)?).parse::<u64>().ok();
        let ancestors = Vec::from_iter(rows("ancestors").map(|row| number(row, "pid")));
        let descendants = rows("descendants").map(|row| [number(row, "depth"), number(row, "pid")]);
        let mut descendants = Vec::from_iter(descendants);
        descendants.sort_unstable();
        json!({"ancestors": ancestors, "descendants": descendants})
    } else if let Some(total) = answer.get("group_total") {
        let groups = rows("groups").map(|group| {
            let several = group.get("keys").and_then(Value::as_array).map(Vec::from_iter);
            let keys = several.unwrap_or_else(|| Vec::from_iter(group.get("key")));
            json!([
                group.get("sum").or(group.get("count")),
                Vec::from_iter(keys.into_iter().map(text))
            ])
        });
        json!({"total": total, "groups": Vec::from_iter(groups)})
    } else if let Some(distinct) = answer.get("distinct") {
        json!({"distinct": distinct})
    } else {
        let seconds = rows("events").map(|row| row.get("timestamp")?.as_str()?.get(..19));
        json!({"total": answer.get("total"), "newest": Vec::from_iter(seconds)})
    }
}

fn text(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_lowercase)
}

/// Groups of one size may come in any order, and any of those that tie for the last place may be given.
fn settle_ties(answer: &mut Value) {
    let Some(groups) = answer.get_mut("groups").and_then(Value::as_array_mut) else { return };
    let size = |group: &Value| group.get(0).and_then(Value::as_u64);
    let last = groups.last().and_then(size);
    groups.iter_mut().filter(|group| size(group) == last).for_each(|group| *group = json!([last]));
    groups
        .chunk_by_mut(|a, b| size(a) == size(b))
        .for_each(|tied| tied.sort_by_key(Value::to_string));
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_order_of_tied_groups_may_differ() {
        let settled = |groups: [(u64, &str); 4]| {
            let mut answer = json!({"groups": groups});
            settle_ties(&mut answer);
            answer
        };
        let first = settled([(9, "a"), (5, "b"), (5, "c"), (2, "d")]);
        assert_eq!(first, settled([(9, "a"), (5, "c"), (5, "b"), (2, "e")]));
        assert_ne!(first, settled([(9, "b"), (5, "a"), (5, "c"), (2, "d")]));
        assert_ne!(first, settled([(9, "a"), (5, "b"), (5, "c"), (1, "d")]));
        assert_ne!(first, settled([(5, "b"), (5, "c"), (9, "a"), (2, "d")]));
    }
}
