//! Names, in the form in which they are compared.

/// A path in the form in which it is compared: see [`push_normal`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Name {
    pub(super) normal: String,
    pub(super) hash: u32,
}

impl Name {
    pub(crate) fn new(path: &str) -> Self {
        let mut normal = String::new();
        push_normal(&mut normal, path);
        Self { hash: short_hash(&normal), normal }
    }

    pub(crate) fn as_str(&self) -> &str {
        &self.normal
    }
}

/// A bit for the hash of each of some names. Most lookups are for a name that is absent.
#[derive(Clone, Copy, Debug)]
pub(super) struct NameSet([u64; 64]);

impl Default for NameSet {
    fn default() -> Self {
        Self([0; 64])
    }
}

/// The hashes of two names, small enough to go through hundreds of pairs for each entry.
#[derive(Clone, Copy, Debug)]
pub(crate) struct NameBits(Option<[u32; 2]>);

impl NameBits {
    /// Of the first two of these.
    pub(crate) fn of<'n>(mut names: impl Iterator<Item = &'n Name>) -> Self {
        Self(names.next().map(|first| [first.hash, names.next().unwrap_or(first).hash]))
    }
}

impl NameSet {
    #[inline]
    pub(super) fn contains_all(&self, names: NameBits) -> bool {
        names.0.is_none_or(|[first, second]| self.contains(first) && self.contains(second))
    }

    pub(super) fn insert(&mut self, hash: u32) {
        if let Some(word) = self.0.get_mut(hash as usize / 64 % 64) {
            *word |= 1 << (hash % 64);
        }
    }

    #[inline]
    pub(super) fn contains(&self, hash: u32) -> bool {
        self.0.get(hash as usize / 64 % 64).is_some_and(|word| word & (1 << (hash % 64)) != 0)
    }
}

/// Adds `name` to a path without its letter case, spaces, hyphens, inner underscores and array
/// positions, so that `Src IP`, `srcIp` and `src_ip` are one name, and `a.0.b` is `a.b`. A name
/// that is all numbers is an id rather than a position, and becomes `0`.
pub(crate) fn push_normal(path: &mut String, name: &str) {
    let length = path.len();
    if push_plain(path, name) {
        return;
    }
    path.truncate(length);
    let is_id = !name.is_empty() && name.split('.').all(is_array_index);
    for part in name.split('.').filter(|part| !is_array_index(part)).chain(is_id.then_some("0")) {
        if !path.is_empty() {
            path.push('.');
        }
        let start = path.len();
        for c in part.chars() {
            match c {
                'a'..='z' | '0'..='9' => path.push(c),
                '_' if path.len() == start => path.push(c),
                '_' | '-' | '\u{feff}' => {}
                _ if c.is_whitespace() => {}
                _ => path.extend(c.to_lowercase()),
            }
        }
    }
}

/// Does the same in one pass for nearly every name in a log. False for one that is not ASCII words
/// between dots, each starting with a letter.
fn push_plain(path: &mut String, name: &str) -> bool {
    let starts_word =
        |text: &[u8]| text.first().is_some_and(|it| it.is_ascii_alphabetic() || *it == b'@');
    let mut bytes = name.as_bytes().iter();
    if !starts_word(bytes.as_slice()) {
        return false;
    } else if !path.is_empty() {
        path.push('.');
    }
    while let Some(byte) = bytes.next() {
        // One test for both letter cases, as a branch between them is hard to predict.
        let lower = byte | 0x20;
        match byte {
            _ if lower.is_ascii_lowercase() => path.push(lower.into()),
            b'0'..=b'9' | b'@' => path.push((*byte).into()),
            b'_' | b'-' | b' ' => {}
            b'.' if starts_word(bytes.as_slice()) => path.push('.'),
            _ => return false,
        }
    }
    true
}

pub(crate) fn is_array_index(part: &str) -> bool {
    part.bytes().all(|byte| byte.is_ascii_digit())
}

/// It must never change, as the keys of events take their values in its order.
pub(super) fn short_hash(normal: &str) -> u32 {
    let mix =
        |hash: u64, word: u64| (hash.rotate_left(29) ^ word).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    let (words, rest) = normal.as_bytes().as_chunks::<8>();
    let last = match normal.as_bytes().last_chunk() {
        Some(word) => u64::from_le_bytes(*word),
        None => rest.iter().fold(0, |word, byte| word << 8 | u64::from(*byte)),
    };
    let words = words.iter().map(|word| u64::from_le_bytes(*word));
    (mix(words.fold(normal.len() as u64, mix), last) >> 32) as u32
}
