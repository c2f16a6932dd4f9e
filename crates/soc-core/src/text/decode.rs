//! Reads what an encoded PowerShell command line says.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;

/// The texts that a command line holds in encoded form.
pub(crate) fn decode(command_line: &str) -> Vec<String> {
    let mut words = command_line.split_ascii_whitespace();
    let is_flag =
        |word: &str| ["-enc", "-encodedcommand"].iter().any(|f| word.eq_ignore_ascii_case(f));
    let bytes = words.find(|word| is_flag(word)).and_then(|_| STANDARD.decode(words.next()?).ok());
    let text = |bytes: Vec<u8>| {
        let units = bytes.as_chunks().0.iter().map(|pair| u16::from_le_bytes(*pair));
        String::from_utf16_lossy(&Vec::from_iter(units))
    };
    bytes.map(text).into_iter().collect()
}
