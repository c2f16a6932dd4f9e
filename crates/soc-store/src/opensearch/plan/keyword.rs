//! A test on the values of a keyword field. The caller's text gets into a query only as a term,
//! or through [`Pattern`].

use ipnet::{IpNet, Ipv4Net};
use soc_core::port::Test;
use soc_core::record::{Number, Value};
use soc_core::text::{Untrusted, fold};
use soc_formats::Form;

use super::Planner;
use super::address::dotted;
use super::pattern::{BLANK, Pattern, any_of, within};
use super::wanted::{Reader, Wanted};
use crate::opensearch::bounds::{Bounds, Doubt};
use crate::opensearch::query::Query;

const JSON_ARRAY: &str = r#"\[[ \t\r\n]*[\-0-9\"\[\{tfn].*\]"#;
const JSON_OBJECT: &str = r#"\{[ \t\r\n]*\".*\}"#;
/// A command line that may have `-EncodedCommand` or `FromBase64String`, with any escapes.
const ENCODED: &str = concat!(
    r#".*([\-/–—―][\"\\\^`]*[eE][acdegmnorstuACDEGMNORSTU\"\\\^`']*[ \t\r\n,]"#,
    r"|[eE][\^`]*6[\^`]*4[\^`]*[sS]).*",
);

pub(super) fn encoded() -> String {
    with_controls(ENCODED)
}

/// Lucene knows no `\t`.
fn with_controls(pattern: &str) -> String {
    pattern.replace(r"\t\r\n", "\t\r\n")
}

/// Whether a text that holds this one may give no value, or one that does not hold it.
pub(super) fn is_near_blank(reader: &Reader<'_>, folded: &str) -> bool {
    folded.is_empty()
        || folded.trim() != folded
        || reader.blanks().iter().any(|blank| fold(blank).contains(folded))
}

/// Whether the test names a text that may be written with escapes.
pub(super) fn is_escaped(reader: &Reader<'_>, wanted: &Wanted) -> bool {
    let Reader::Common(reading) = reader else { return false };
    wanted.texts().iter().any(|text| reading.may_unescape(&fold(text.raw())))
}

/// The documents with a value in `field` that passes, if the reader reads it in this form.
pub(super) fn passing(
    plan: &Planner<'_>,
    field: &str,
    reader: &Reader<'_>,
    form: Option<Form>,
    wanted: &Wanted,
) -> Bounds {
    let pad = if matches!(reader, Reader::Original { .. }) { "" } else { BLANK };
    let keyword = Keyword { plan, field, reader, pad };
    let literals = wanted.texts().iter().filter(|_| matches!(wanted.test, Test::Is(_)));
    let literals = literals.map(Untrusted::raw).filter(|text| reader.passes(text, wanted));
    let literals = Query::terms(field, literals);
    if plan.is_cheap_only {
        let some =
            Query::exists(field) & !Query::terms(field, reader.blanks().into_iter().chain([""]));
        let bounds = Bounds::between(literals, Query::exists(field), Doubt::Expensive);
        let is_likely = wanted.test == Test::Exists && form.is_some();
        return if is_likely { bounds.guessing(some) } else { bounds };
    }
    let mut bounds = match (form, reader) {
        (Some(_), _) if is_escaped(reader, wanted) => keyword.holding_words(wanted),
        (Some(form), _) => keyword.in_form(form, wanted),
        (None, Reader::Decoded(_)) => keyword.perhaps(&encoded()),
        (None, _) => keyword.perhaps(&format!("{BLANK}[\\[\\{{].*")),
    };
    if let (Some(_), Reader::Original { wanted: path, .. }) = (form, reader) {
        bounds = bounds | keyword.in_json(path.is_none(), wanted);
    }
    if wanted.strictly.is_some() {
        bounds = Bounds::unknown(bounds.maybe, Doubt::Spelling);
    }
    // Where no pattern is proof, the caller's own spellings still are.
    if bounds.sure == Query::Nothing && bounds.maybe != Query::Nothing {
        bounds.likely = bounds.likely | literals.clone();
        bounds.sure = literals;
    }
    bounds
}

struct Keyword<'k> {
    plan: &'k Planner<'k>,
    field: &'k str,
    reader: &'k Reader<'k>,
    /// What the reader takes off the ends of a text.
    pad: &'k str,
}

impl Keyword<'_> {
    fn matching(&self, pattern: &str) -> Query {
        Query::regexp(self.field, pattern)
    }

    fn padded(&self, pattern: &str) -> Query {
        self.matching(&format!("{0}({pattern}){0}", self.pad))
    }

    fn perhaps(&self, pattern: &str) -> Bounds {
        Bounds::unknown(self.matching(pattern), Doubt::Spelling)
    }

    fn has_blank(&self) -> Query {
        let blanks = self.reader.blanks().into_iter();
        if self.pad.is_empty() {
            return Query::terms(self.field, blanks.chain([""]));
        }
        let options = blanks.map(|word| Pattern::any_case(word).start()).chain(["()".into()]);
        Query::any(any_of(options).iter().map(|batch| self.padded(batch)))
    }

    fn in_form(&self, form: Form, wanted: &Wanted) -> Bounds {
        let (test, all) = (&wanted.test, Query::exists(self.field));
        let but_for = |odd: &str| {
            let odd = Bounds::unknown(self.padded(odd), Doubt::Spelling);
            self.as_written(wanted).apart_from(odd)
        };
        match (form, test) {
            (Form::Text, _)
            | (Form::HostName | Form::Number, Test::Exists)
            | (Form::Number, Test::Is(_) | Test::Compare(..)) => self.as_written(wanted),
            (Form::HostName, _) => but_for(r".*:.*|.*\."),
            (Form::Guid, _) => but_for(r"[\{0\-\}]+"),
            (Form::Number, _) => but_for(r"0x.*|[0-9].*[.,eE].*"),
            (Form::Address, Test::InNetwork(networks)) => {
                Bounds::any(networks.iter().map(|it| self.plan.spells(self.field, *it)))
            }
            (Form::Address, Test::Is(texts)) => {
                let spelled = |text: &Untrusted| match Value::of(text.raw()) {
                    Value::Address(address) => self.plan.spells(self.field, address.into()),
                    _ => Query::Nothing.into(),
                };
                Bounds::any(texts.iter().map(spelled))
            }
            (Form::Address | Form::Part, Test::Compare(..)) | (Form::Part, Test::InNetwork(_)) => {
                Query::Nothing.into()
            }
            (_, Test::Exists) => {
                let sure = match form {
                    Form::Address => self.plan.spells(self.field, Ipv4Net::default().into()).sure,
                    _ => Query::Nothing,
                };
                let likely = sure.clone() | (all.clone() & !self.has_blank());
                Bounds::between(sure, all, Doubt::Spelling).guessing(likely)
            }
            (Form::Part, _) => {
                let holding = self.holding_any(wanted);
                Bounds::unknown(holding.clone(), Doubt::Spelling).guessing(holding)
            }
            _ => Bounds::unknown(all, Doubt::Spelling).guessing(self.as_written(wanted).likely),
        }
    }

    fn holding_any(&self, wanted: &Wanted) -> Query {
        let pattern = |text: &Untrusted| Pattern::any_case_within(&fold(text.raw())).start();
        Query::any(wanted.texts().iter().map(|text| self.matching(&within(&pattern(text)))))
    }

    /// By the longest part of each text that no escape changes.
    fn holding_words(&self, wanted: &Wanted) -> Bounds {
        let holding = |text: &Untrusted| {
            let folded = fold(text.raw());
            let part = folded.split(['\\', '"', '&', '<', '>']).max_by_key(|part| part.len());
            self.matching(&within(&Pattern::any_case_within(part.unwrap_or_default()).start()))
        };
        let holding = Query::any(wanted.texts().iter().map(holding));
        Bounds::unknown(holding.clone(), Doubt::Spelling).guessing(holding)
    }

    /// The documents in which a text is JSON that may hold a value that passes.
    fn in_json(&self, is_any_path: bool, wanted: &Wanted) -> Bounds {
        let object = if is_any_path { format!("|{JSON_OBJECT}") } else { String::new() };
        let json = self.matching(&with_controls(&format!("{BLANK}({JSON_ARRAY}{object}){BLANK}")));
        let is_text = |text: &Untrusted| Value::typed(text.raw()).is_none();
        let narrower = match &wanted.test {
            Test::Exists => Query::Nothing,
            Test::Is(texts) if !texts.iter().all(is_text) => Query::All,
            // JSON may escape any character.
            _ if is_any_path && wanted.texts().len() == 1 => {
                self.holding_any(wanted) | self.matching(r".*\\.*")
            }
            _ => Query::All,
        };
        Bounds::unknown(narrower & json, Doubt::Spelling)
    }

    fn as_written(&self, wanted: &Wanted) -> Bounds {
        let each = |texts: &[Untrusted], before, after| {
            Bounds::any(texts.iter().map(|text| self.part(&fold(text.raw()), before, after)))
        };
        match &wanted.test {
            Test::Is(texts) => self.is_one_of(texts),
            Test::Contains(texts) => each(texts, ".*", ".*"),
            Test::StartsWith(texts) => each(texts, self.pad, ".*"),
            Test::EndsWith(texts) => each(texts, ".*", self.pad),
            Test::InNetwork(networks) => Bounds::any(networks.iter().map(|it| self.is_in(*it))),
            Test::Compare(..) => Bounds::unknown(self.padded(r"[\-+0-9].*"), Doubt::NotText),
            Test::Exists => {
                let all = Query::exists(self.field);
                Bounds::between(all.clone() & !self.has_blank(), all, Doubt::Spelling)
            }
        }
    }

    fn part(&self, folded: &str, before: &str, after: &str) -> Bounds {
        let around = |pattern: String| self.matching(&format!("{before}{pattern}{after}"));
        let loose = Pattern::any_case_within(folded);
        let maybe = match loose.whole() {
            Some(whole) => around(whole),
            None => self.matching(&format!("{before}{}.*", loose.start())),
        };
        let strict = if before == after { loose } else { Pattern::any_case(folded) };
        let sure = Query::any(strict.whole().map(around));
        if is_near_blank(self.reader, folded) {
            let is_trimmed = Query::all_if(folded.trim() == folded || self.pad.is_empty());
            let certain = is_trimmed & sure.clone() & !self.has_blank();
            return Bounds::between(certain, maybe, Doubt::Spelling).guessing(sure);
        }
        Bounds::between(sure, maybe, Doubt::Spelling)
    }

    fn is_in(&self, network: IpNet) -> Bounds {
        let spelled = self.plan.spells(self.field, network);
        match network {
            IpNet::V4(network) => {
                let plain = self.padded(&dotted(network, r"\."));
                Bounds::between(plain, spelled.maybe, Doubt::Spelling)
            }
            IpNet::V6(_) => spelled,
        }
    }

    fn is_one_of(&self, texts: &[Untrusted]) -> Bounds {
        let (mut certain, mut possible, mut plain) = (Vec::new(), Vec::new(), Vec::new());
        let mut addresses: Bounds = Query::Nothing.into();
        for text in texts.iter().map(Untrusted::raw).filter(|text| !text.is_empty()) {
            let pattern = Pattern::any_case(text);
            match (Value::of(text), pattern.whole()) {
                (Value::Address(address), _) => addresses = addresses | self.is_in(address.into()),
                (Value::Number(number), _) => {
                    plain.push(number.to_string());
                    possible.push(spellings(number));
                }
                (Value::Time(_), _) => possible.push(r"[0-9]{4}\-.*".into()),
                (_, Some(whole)) if !is_near_blank(self.reader, &fold(text)) => certain.push(whole),
                _ => possible.push(pattern.whole().unwrap_or_else(|| pattern.start() + ".*")),
            }
        }
        let matching = |options| Query::any(any_of(options).iter().map(|it| self.padded(it)));
        plain.retain(|text| !self.reader.values(text).is_empty());
        let others =
            Bounds::between(Query::terms(self.field, plain), matching(possible), Doubt::Spelling);
        Bounds::from(matching(certain)) | others | addresses
    }
}

/// A pattern for every way to write the number, and a few other numbers.
pub(super) fn spellings(number: Number) -> String {
    const WITH_EXPONENT: &str = r"[\-+]?[0-9.]+[eE][\-+]?[0-9]+";
    let text = number.to_string();
    let whole = text.trim_start_matches('-').split('.').next().unwrap_or_default();
    let hex = text.parse::<u64>().ok().map(|it| Pattern::any_case(&format!("{it:x}")).start());
    let hex = hex.map(|digits| format!("|0[xX]0*{digits}")).unwrap_or_default();
    format!(r"[\-+]?0*{whole}(\.[0-9]+)?{hex}|{WITH_EXPONENT}")
}
