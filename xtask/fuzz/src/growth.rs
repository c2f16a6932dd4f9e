//! The time to read a file grows no faster than the file.
//!
//! A fuzzer's inputs are too short to show that. So one or two pieces of the input are repeated
//! until it is long, and then four times as often.

use std::io::Cursor;
use std::ops::{ControlFlow, Range};
use std::time::Duration;

use fastrand::Rng;
use soc_core::record::{Record, Searchable};
use soc_formats::{Event, ReadOptions};

use crate::file::{options_for, random_for};
use crate::findings::processor_time;

const SIZES: [usize; 4] = [4 << 10, 16 << 10, 64 << 10, 256 << 10];
/// Below this, a ratio of times says little.
const NOTICEABLE: Duration = Duration::from_millis(200);

pub(crate) fn check(input: &[u8]) {
    if input.is_empty() {
        return;
    }
    let mut random = random_for(input);
    let first = piece(input, 0, &mut random);
    let second =
        (first.end < input.len() && random.bool()).then(|| piece(input, first.end, &mut random));
    let pieces = Vec::from_iter([first].into_iter().chain(second));
    let is_numbered = random.bool();
    let mut times = Vec::new();
    for size in SIZES {
        times.push(time_to_read(&grown(input, &pieces, size, is_numbered), options_for(input)));
        match times[..] {
            [.., before, last] if last < 5 * before => return,
            [_, .., before, last] if last > NOTICEABLE => {
                let texts = pieces.iter().map(|it| String::from_utf8_lossy(&input[it.clone()]));
                let texts = Vec::from_iter(texts);
                assert!(last < 10 * before, "{times:?} for {texts:?} at {pieces:?}, {is_numbered}");
                return;
            }
            _ => {}
        }
    }
}

/// A few bytes, or all from one separator to the next of its kind.
fn piece(input: &[u8], from: usize, random: &mut Rng) -> Range<usize> {
    let start = random.usize(from..input.len());
    let separator = *random.choice(b"\n\n ,\t|").unwrap();
    let mut ends = (start..input.len()).filter(|at| input[*at] == separator).map(|at| at + 1);
    match (ends.next(), ends.next()) {
        (Some(start), Some(end)) if random.bool() => start..end,
        _ => start..input.len().min(start + random.usize(1..5)),
    }
}

/// Numbering puts a count before each copy's first letter, so that names and values all differ.
fn grown(input: &[u8], pieces: &[Range<usize>], size: usize, is_numbered: bool) -> Vec<u8> {
    let (mut bytes, mut done) = (Vec::new(), 0);
    for piece in pieces {
        bytes.extend(&input[done..piece.start]);
        let (text, end) = (&input[piece.clone()], bytes.len() + size);
        let letter = text.iter().position(u8::is_ascii_alphabetic).filter(|_| is_numbered);
        while bytes.len() < end {
            let (before, after) = text.split_at(letter.unwrap_or(0));
            let number = letter.map(|_| format!("n{:x}", bytes.len())).unwrap_or_default();
            bytes.extend([before, number.as_bytes(), after].concat());
        }
        done = piece.end;
    }
    [&bytes, &input[done..]].concat()
}

/// With what indexing a record works out from it.
fn time_to_read(bytes: &[u8], options: &ReadOptions) -> Duration {
    let started = processor_time();
    let read = soc_formats::read(Cursor::new(bytes), options, |event| {
        std::hint::black_box(match &event {
            Event::Record { record: Record::Alert(it), .. } => Searchable::from(it).mentions(),
            Event::Record { record: Record::Event(it), .. } => Searchable::from(it).mentions(),
            _ => Vec::new(),
        });
        ControlFlow::Continue(())
    });
    read.unwrap();
    processor_time() - started
}
