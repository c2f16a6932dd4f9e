//! What the members of an API's reply say about whether it holds everything.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use memchr::memmem;

use super::flatten;
use crate::document::{Document, Item, is_array_index};

/// Objects in which a reply speaks of itself. All names here are in their normal form.
const PARENTS: &str = "_links _meta _metadata _page cursor info links meta metadata page pagedata \
    pageinfo pages pagination paginationinfo paging pagingmetadata responsemetadata";

#[derive(Clone, Copy)]
enum Meaning {
    /// A link or token for the next page. Some APIs give one on the last page too.
    Cursor,
    /// One of a list of links, by its relation.
    Link,
    More,
    Last,
    Total,
    /// A total, or only the length of this page.
    Count,
    Pages,
    /// `gte` if the total is only a lower bound.
    Relation,
    /// Any value under it tells of an error.
    Error,
    Success,
    Status,
    /// Unless it is unset, the reply has this fault.
    Fault(&'static str),
}

pub(super) const ERROR: &str = "reports an error";
const PARTIAL: &str = "says that its results are partial";

const NAMES: &[(Meaning, &str)] = &[
    (
        Meaning::Cursor,
        "$skiptoken @nextlink @odata.nextlink after aftercursor continuation continuationtoken \
         cursor next next.after next.cursor next.href next.link next.offset next.page next.url \
         nextcursor nextkey nextlink nextmarker nextoffset nextpage nextpagecursor nextpagelink \
         nextpagenumber nextpagetoken nextpageuri nextpageurl nextrecordsurl nexttoken nexturi nexturl \
         odata.nextlink paginationtoken skiptoken",
    ),
    (Meaning::Link, "_links.rel link.rel links.rel"),
    (
        Meaning::More,
        "hasmore hasmoredata hasmorepages hasmoreresults hasnext hasnextpage istruncated more \
         moredata moredataavailable moreresults resulttruncated truncated",
    ),
    (Meaning::Last, "islast islastpage"),
    (
        Meaning::Total,
        "numfound total total.value totalaffecteditems totalcount totalelements totalentries \
         totalhits totalitems totalrecords totalresults totalrows totalsize",
    ),
    (Meaning::Count, "@odata.count count odata.count"),
    (Meaning::Pages, "pagecount pages pages.total totalpages"),
    (Meaning::Relation, "total.relation"),
    (Meaning::Error, "errcode error errorcode errormessage errors exceptions oneapierrors"),
    (Meaning::Success, "ok success"),
    (Meaning::Status, "messages.type querystatus status"),
    (Meaning::Fault(ERROR), "cancelled haserrors totalfaileditems"),
    (Meaning::Fault("says that the search timed out"), "timedout"),
    (Meaning::Fault("says that some shards failed"), "_shards.failed"),
    (
        Meaning::Fault(PARTIAL),
        "_clusters.failed _clusters.partial _clusters.skipped incompleteresults ispartial \
         moreindicators partial preview terminatedearly",
    ),
];

/// What one reply says of itself.
#[derive(Clone, Copy, Default)]
pub(super) struct Markers {
    pub(super) has_cursor: bool,
    /// Whether it says outright that more follows, or that nothing does.
    pub(super) more: Option<bool>,
    pub(super) total: Option<u64>,
    pub(super) count: u64,
    pub(super) pages: u64,
    pub(super) is_lower_bound: bool,
    /// What no further page makes up for.
    pub(super) fault: Option<&'static str>,
}

fn is_among(names: &str, name: &str) -> bool {
    names.split(' ').any(|one| one == name)
}

fn meaning(path: &str) -> Option<Meaning> {
    let (first, rest) = path.split_once('.').unwrap_or((path, ""));
    let fits = |(meaning, names): &&(Meaning, &str)| {
        is_among(names, if matches!(meaning, Meaning::Error) { first } else { path })
    };
    let own = NAMES.iter().find(fits).map(|(meaning, _)| *meaning);
    own.or_else(|| is_among(PARENTS, first).then(|| meaning(rest))?)
}

/// Whether a member lists errors or links, which are no records. `text` starts with its value.
pub(super) fn lists_no_records(name: &str, text: &[u8]) -> bool {
    let is_error = |(meaning, names): &(Meaning, &str)| {
        matches!(meaning, Meaning::Error) && is_among(names, name)
    };
    let first = || text.split(|byte| *byte == b'}').next().unwrap_or_default();
    NAMES.iter().any(is_error)
        || is_among("_links link links", name) && memmem::find(first(), b"\"rel\"").is_some()
}

pub(super) fn tells_of_error(object: &Document) -> bool {
    let mut markers = Markers::default();
    object.items().filter(|item| !item.value.is_empty()).for_each(|item| markers.note(&item));
    markers.fault.is_some()
}

/// Whether a marker may stand at this name or under it.
fn may_hold_marker(name: &str) -> bool {
    static FIRST_PARTS: LazyLock<BTreeSet<&str>> = LazyLock::new(|| {
        let names = NAMES.iter().map(|(_, names)| *names).chain([PARENTS]);
        names.flat_map(|it| it.split(' ')).filter_map(|it| it.split('.').next()).collect()
    });
    name.split('.').next().is_some_and(|first| FIRST_PARTS.contains(first))
}

fn is_any(value: &str, words: &[&str]) -> bool {
    words.iter().any(|word| word.eq_ignore_ascii_case(value))
}

impl Markers {
    /// Takes note of the member of this normal name, whose value `text` starts with.
    pub(super) fn note_member(&mut self, name: &str, text: &[u8], scratch: &mut Document) {
        if may_hold_marker(name) {
            scratch.clear();
            // Of a huge or broken value, the start is enough.
            let _ = flatten(text, name, scratch);
            scratch.items().filter(|item| !item.value.is_empty()).for_each(|it| self.note(&it));
        }
    }

    fn note(&mut self, item: &Item<'_>) {
        let is_shallow = item.normal.split('.').nth(5).is_none();
        let Some(meaning) = is_shallow.then(|| meaning(item.normal)).flatten() else { return };
        let value = item.value.trim();
        let is_set = !is_any(value, &["", "0", "-1", "false", "no", "null", "none"]);
        let number = value.strip_suffix(".0").unwrap_or(value).parse::<u64>().ok();
        let is_listed = item.name.split('.').any(is_array_index);
        let mut fault = |text, holds: bool| self.fault = self.fault.or(holds.then_some(text));
        match meaning {
            Meaning::Error => fault(ERROR, is_set && !is_any(value, &["ok", "success", "200"])),
            Meaning::Status => fault(ERROR, is_any(value, &["error", "fail", "failed", "fatal"])),
            Meaning::Link => self.has_cursor |= value == "next",
            Meaning::Cursor => self.has_cursor |= is_set,
            _ if is_listed => {}
            Meaning::Success => fault(ERROR, is_any(value, &["false", "0"])),
            Meaning::Fault(text) => fault(text, is_set),
            Meaning::More => self.more = self.more.max(Some(is_set)),
            Meaning::Last => self.more = self.more.max(Some(!is_set)),
            Meaning::Total => self.total = self.total.max(number),
            Meaning::Count => self.count = self.count.max(number.unwrap_or(0)),
            Meaning::Pages => self.pages = self.pages.max(number.unwrap_or(0)),
            Meaning::Relation => self.is_lower_bound |= value == "gte",
        }
    }
}
