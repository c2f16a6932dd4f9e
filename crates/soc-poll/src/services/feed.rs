//! Any URL whose content is in a format that we read. Each download replaces the last.

use std::fs::File;
use std::io::{self, BufWriter, Read, Seek};
use std::ops::ControlFlow;
use std::time::Duration;

use soc_core::record::RecordKind;
use soc_formats::{Event, Report};
use ureq::http::HeaderName;

use super::{About, Content, Login, Service, Stream};
use crate::copy::Sink;
use crate::http::{Http, Reply, Request};
use crate::source::KEY_IN_URL;
use crate::{Cause, Failure, ServiceSource};

const FEED: Stream = Stream { name: "feed", content: Content::Download };
/// Each header of a reply that tells its version, and the header that gives it back.
const VALIDATORS: [(&str, &str); 2] =
    [("ETag", "If-None-Match"), ("Last-Modified", "If-Modified-Since")];
/// The notes of what the last download held.
const KIND: &str = "kind";
const FORMAT: &str = "format";
const GUESSED: &str = "guessed";
const MANY_RECORDS: u64 = 20;

pub(super) struct Feed;

impl Service for Feed {
    fn about(&self) -> &'static About {
        const ABOUT: About = About {
            name: "feed",
            logins: &[Login::Anonymous, Login::ApiKey("Bearer "), Login::Password],
            takes: &["api_key_header"],
            streams: &[FEED],
            every: Duration::from_hours(1),
            history: None,
            privileges: "a valid key, with the right to download this feed",
            ..About::USUAL
        };
        &ABOUT
    }

    fn check(&self, source: &ServiceSource) -> Result<(), String> {
        let has_key = source.account.as_ref().is_some_and(|it| it.login != Login::Password);
        let header = source.key("api_key_header");
        if header.is_some_and(|name| HeaderName::try_from(name).is_err()) {
            return Err("`api_key_header` takes the name of a header, such as Auth-Key".into());
        }
        if !has_key && (header.is_some() || source.url.as_str().contains(KEY_IN_URL)) {
            let place = if header.is_some() { "`api_key_header`" } else { "API_KEY in `url`" };
            return Err(format!("{place} needs `api_key_env` or `api_key_file`"));
        }
        Ok(())
    }

    fn poll(
        &self,
        source: &ServiceSource,
        http: &mut Http,
        sink: &mut Sink,
    ) -> Result<(), Failure> {
        let mut request = Request::get(source.url.clone()).header("Accept", "*/*");
        let mut is_conditional = false;
        // A full read also finds a change that kept the same second and length.
        for (name, condition) in VALIDATORS.iter().filter(|_| !sink.is_full_read()) {
            if let Some(value) = sink.noted(name) {
                (request, is_conditional) = (request.header(condition, value), true);
            }
        }
        let mut doubted_length = None;
        http.stream(&request, |reply| match reply.status {
            304 if is_conditional => Ok(()),
            _ => download(source, reply, sink, &mut doubted_length),
        })
    }
}

fn download(
    source: &ServiceSource,
    mut reply: Reply,
    sink: &mut Sink,
    doubted_length: &mut Option<u64>,
) -> Result<(), Failure> {
    let download = sink.download()?;
    let served_length = download.length;
    let trusted = if download.is_whole() { u64::MAX } else { 0 };
    let mut served = download.served()?;
    if let Some((same, next)) = first_difference((&served).take(trusted), &mut reply)? {
        let mut draft = download.draft()?;
        served.rewind()?;
        let mut whole = served.take(same).chain(next.as_slice()).chain(&mut reply);
        let mut writer = BufWriter::with_capacity(1 << 16, &draft);
        io::copy(&mut whole, &mut writer)?;
        writer.into_inner().map_err(io::IntoInnerError::into_error)?;
        let report = check(source, sink, &mut draft, reply.has_marked_end())?;
        // A cut at a line break looks like a shorter list, but hardly comes twice at one place.
        let length = draft.metadata()?.len();
        let may_be_cut = !reply.has_marked_end() && length < served_length;
        // guard: feed_shorter_download_is_confirmed
        if may_be_cut && doubted_length.replace(length) != Some(length) {
            return Err(Failure::cut_short());
        }
        sink.download()?.replace(&draft, report.records)?;
        sink.note(FORMAT, report.formats.first().map(String::as_str));
        sink.note(KIND, report.kind.map(RecordKind::as_str));
    }
    for (name, _) in VALIDATORS {
        sink.note(name, reply.headers.get(name));
    }
    Ok(())
}

/// Reads both while they agree. Gives how many bytes did, and what else it has read of `new`, or
/// `None` if they are the same and not empty.
fn first_difference(mut old: impl Read, new: &mut Reply) -> io::Result<Option<(u64, Vec<u8>)>> {
    let (mut same, mut ours, mut theirs) = (0, Vec::new(), Vec::new());
    loop {
        ours.clear();
        theirs.clear();
        old.by_ref().take(1 << 16).read_to_end(&mut ours)?;
        new.take(1 << 16).read_to_end(&mut theirs)?;
        if ours != theirs || theirs.is_empty() {
            // guard: feed_same_content_is_not_written
            return Ok((ours != theirs || same == 0).then_some((same, theirs)));
        }
        same += theirs.len() as u64;
    }
}

/// Reads the download as the store will, and fails unless it is fit to serve.
fn check(
    source: &ServiceSource,
    sink: &Sink,
    draft: &mut File,
    has_marked_end: bool,
) -> Result<Report, Failure> {
    let mut start = Vec::new();
    draft.rewind()?;
    draft.take(1024).read_to_end(&mut start)?;
    // guard: feed_web_page_is_refused
    if is_web_page(&start) {
        return Err(Failure::bad_reply("is a web page, such as a login or a proxy's notice"));
    }
    let (report, last_line) = read(source, sink, draft)?;
    let saying = |words| report.problems.iter().filter(move |it| it.message.raw().contains(words));
    // One broken line further up is the feed's own flaw, which the store reports.
    let ends_early = saying("cut short").any(|it| it.line.is_none_or(|line| line >= last_line));
    // guard: feed_cut_download_is_refused
    if ends_early || (!has_marked_end && ends_within_a_line(draft, &start)?) {
        return Err(Failure::bad_reply("is cut short"));
    }
    // A notice may be no more than the address of a login page, or the caller's own.
    // guard: feed_is_not_replaced_by_one_line
    if report.records == 1 && sink.downloaded() >= MANY_RECORDS {
        let message = "the reply has one record where the last had many, so the last good copy is \
                       kept; check the key, or if that is right, delete the copy's state.json";
        return Err(Failure::new(Cause::BadReply, message));
    }
    let before = sink.noted(KIND).filter(|_| source.options.kind().is_none());
    // guard: feed_keeps_its_kind
    let is_other_kind = before.is_some_and(|it| Some(it) != report.kind.map(RecordKind::as_str));
    // guard: feed_without_records_is_refused
    let has_records = report.records > report.skipped;
    // An error in JSON may well have a member `ip` or `url`.
    // guard: feed_known_format_is_not_guessed
    let is_now_guessed =
        sink.noted(FORMAT).is_some_and(|it| it != GUESSED) && report.formats == [GUESSED];
    if has_records && !is_other_kind && !is_now_guessed {
        return Ok(report);
    }
    let message = if is_now_guessed {
        "the reply is no longer in a known format, so the last good copy is kept; check the key, or \
         if the feed has changed, download it and run `soc-mcp map FILE`"
    } else if has_records {
        "the feed now holds another kind of record, so the last good copy is kept; if that is \
         right, give the source a `kind`"
    } else if before.is_none() && saying("`classification`").next().is_some() {
        "the feed seems not to be a list of threats; give the source a `classification`"
    } else if report.skipped > 0 {
        "the reply is not in a format that is read, or most of it is not, so the last good copy is \
         kept; check the key, or download it and run `soc-mcp map FILE`"
    } else {
        return Err(Failure::bad_reply("holds no record"));
    };
    Err(Failure::new(Cause::BadReply, message))
}

/// Also gives the line of the last record.
fn read(source: &ServiceSource, sink: &Sink, draft: &mut File) -> Result<(Report, u64), Failure> {
    // The name tells an allow list from a list of threats.
    let name = source.url.path().rsplit('/').next().unwrap_or_default();
    let options = source.options.clone().named(name).modified(sink.started());
    let (mut unpacked, mut last_line, mut outcome) = (0, 0, Ok(()));
    sink.reporter.note(|progress| progress.records = 0);
    draft.rewind()?;
    let report = soc_formats::read(&*draft, &options, |event| {
        match event {
            Event::Record { line, .. } => {
                last_line = line;
                sink.reporter.note(|progress| progress.records += 1);
            }
            Event::Progress { .. } => {
                unpacked += 1 << 20;
                outcome = sink.reporter.report();
            }
            _ => {}
        }
        // guard: feed_unpacked_size
        if unpacked > source.limits.download {
            outcome = Err(Failure::too_large(source.limits.download));
        }
        if outcome.is_ok() { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
    })?;
    outcome.map(|()| (report, last_line))
}

/// Half of `192.0.2.17` is another address.
fn ends_within_a_line(draft: &mut File, start: &[u8]) -> io::Result<bool> {
    let mut last = [0];
    if start.is_empty() || start.iter().any(|byte| *byte < b'\t') {
        // It is packed, or otherwise no text.
        return Ok(false);
    }
    draft.seek(io::SeekFrom::End(-1))?;
    draft.read_exact(&mut last)?;
    Ok(!matches!(last, [b'\n' | b'}' | b']']))
}

/// By its content, as many scripts call their plain lists `text/html`.
fn is_web_page(start: &[u8]) -> bool {
    let start = String::from_utf8_lossy(start).to_lowercase();
    let tags = ["<!doctype html", "<html", "<head", "<body", "<title", "<meta", "<script", "<h1"];
    start.trim_start_matches('\u{feff}').trim_start().starts_with('<')
        && tags.iter().any(|tag| start.contains(tag))
}
