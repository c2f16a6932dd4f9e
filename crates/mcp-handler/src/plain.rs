//! The short way past rmcp, for a `tools/call` with nothing unusual about it.
//!
//! rmcp takes longer over a call than a lookup does. Whatever is not known to be plain still goes
//! to rmcp, which alone gives protocol errors. The transports' tests hold both ways' replies equal.

use std::fmt;
use std::marker::PhantomData;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use rmcp::model::{
    CallToolRequestMethod, JsonRpcVersion2_0, ProtocolVersion, RequestId, RequestMetaObject,
};
use serde::de::value::MapAccessDeserializer;
use serde::de::{MapAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::{Map, Value};
use soc_core::port::Caller;
use soc_core::{Guard, Reply, ToolDefinition};
use tokio::sync::oneshot;
use tokio::time::timeout_at;
use tokio_util::sync::CancellationToken;

use crate::protocol::SERVER_INFO;
use crate::report::is_late;
use crate::{Handler, MAX_MESSAGE_BYTES};

/// The revision whose requests say in `_meta` what a handshake said before.
pub const INLINE_REVISION: ProtocolVersion = ProtocolVersion::V_2026_07_28;
const INLINE_KEYS: [&str; 3] = [
    "io.modelcontextprotocol/protocolVersion",
    "io.modelcontextprotocol/clientCapabilities",
    "io.modelcontextprotocol/clientInfo",
];

/// The JSON-RPC reply, from whichever of a call's work and its time limit ends it.
type ReplyIfFirst = Option<Vec<u8>>;

/// A well-formed call of a known tool. Its `_meta` is absent, or that of [`INLINE_REVISION`].
pub struct PlainCall {
    form: ReplyForm,
    arguments: Value,
}

/// All that a reply takes from its request.
#[derive(Clone)]
struct ReplyForm {
    id: RequestId,
    tool: Arc<PlainTool>,
    is_inline: bool,
}

/// A tool's name, and the `_meta` of its results as JSON.
pub(crate) struct PlainTool {
    name: String,
    meta: String,
    inline_meta: String,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Request<'m> {
    #[serde(rename = "jsonrpc")]
    _version: JsonRpcVersion2_0,
    id: RequestId,
    #[serde(rename = "method")]
    _method: CallToolRequestMethod,
    #[serde(borrow)]
    params: Object<Params<'m>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Params<'m> {
    name: &'m str,
    arguments: Map<String, Value>,
    #[serde(rename = "_meta")]
    meta: Option<RequestMetaObject>,
}

impl PlainTool {
    pub(crate) fn new(tool: &ToolDefinition, identity: &Value) -> Arc<Self> {
        let mut inline_meta = tool.meta();
        inline_meta.insert(SERVER_INFO.into(), identity.clone());
        let [meta, inline_meta] = [tool.meta(), inline_meta].map(|it| Value::from(it).to_string());
        Arc::new(Self { name: tool.name().to_owned(), meta, inline_meta })
    }
}

impl PlainCall {
    /// The request's id.
    pub fn id(&self) -> &RequestId {
        &self.form.id
    }

    /// The tool's name.
    pub fn name(&self) -> &str {
        &self.form.tool.name
    }

    /// Whether it is of [`INLINE_REVISION`]. If not, it needs a revision with a handshake.
    pub fn is_inline(&self) -> bool {
        self.form.is_inline
    }
}

impl Handler {
    /// The call in this message, if it is plain.
    pub fn plain_call(&self, message: &[u8]) -> Option<PlainCall> {
        let message = Some(message).filter(|it| it.len() <= MAX_MESSAGE_BYTES)?;
        let Object(Request { id, params: Object(params), .. }) =
            serde_json::from_slice(message).ok()?;
        // guard: plain_call_meta
        if !params.meta.as_ref().is_none_or(is_inline) {
            return None;
        }
        let tool = self.shared.plain_tools.iter().find(|tool| tool.name == params.name)?.clone();
        let form = ReplyForm { id, tool, is_inline: params.meta.is_some() };
        Some(PlainCall { form, arguments: params.arguments.into() })
    }

    /// Makes the call, and gives its JSON-RPC reply. Dropping the future tells the work to stop.
    pub async fn answer(
        &self,
        caller: Caller,
        PlainCall { form, arguments }: PlainCall,
    ) -> Vec<u8> {
        let (shared, tool, stop) =
            (self.shared.clone(), form.tool.clone(), CancellationToken::new());
        // guard: plain_call_abandoned
        let _stop_when_dropped = stop.clone().drop_guard();
        // As a task, it is timed and audited even if its client goes while it waits for its turn.
        let call =
            async move { shared.runner.run(caller, &tool.name, arguments, stop, None).await };
        match tokio::spawn(call).await {
            Ok(outcome) => form.filled(outcome.reply()),
            Err(_) => form.filled(&fault()),
        }
    }

    /// For a caller that has a thread to spare: the call's work, which blocks, and its time limit,
    /// to be awaited elsewhere meanwhile. One of the two gives the JSON-RPC reply.
    ///
    /// `None` if the call would have to wait for its turn. Nothing has then been done.
    pub fn admit(
        &self,
        caller: Caller,
        PlainCall { form, arguments }: PlainCall,
        stop: CancellationToken,
    ) -> Option<(
        impl FnOnce() -> ReplyIfFirst + use<>,
        impl Future<Output = ReplyIfFirst> + Send + use<>,
    )> {
        let (job, permit) = self.shared.runner.admit(caller, &form.tool.name, stop.clone())?;
        let (working, ended) = oneshot::channel::<()>();
        let time_limit = {
            let (job, form) = (job.clone(), form.clone());
            async move {
                // guard: plain_call_time_limit
                timeout_at(job.deadline.into(), ended).await.err()?;
                let refused = job.refuse(Guard::TimeLimit).await;
                stop.cancel();
                match refused {
                    Ok(outcome) => Some(form.filled(outcome?.reply())),
                    Err(_) => Some(form.filled(&fault())),
                }
            }
        };
        let work = move || {
            let _working = working;
            match catch_unwind(AssertUnwindSafe(|| job.work(permit, &arguments))) {
                Ok(outcome) => (!is_late(&outcome)).then(|| form.filled(outcome.reply())),
                Err(_) => Some(form.filled(&fault())),
            }
        };
        Some((work, time_limit))
    }
}

fn is_inline(meta: &RequestMetaObject) -> bool {
    meta.keys().all(|key| INLINE_KEYS.contains(&key.as_str()))
        && meta.protocol_version() == Some(INLINE_REVISION)
        && meta.client_capabilities().is_some()
}

fn fault() -> Reply {
    Reply::Refusal(Guard::Fault.into())
}

impl ReplyForm {
    /// An answer is JSON already, and so is copied in and not written a second time.
    fn filled(&self, reply: &Reply) -> Vec<u8> {
        let refusal;
        let (text, structured) = match reply {
            Reply::Answer(answer) => {
                (answer.text(), [r#","structuredContent":"#, answer.text(), r#","isError":false"#])
            }
            Reply::Refusal(refused) => {
                refusal = refused.to_json().to_string();
                (&*refusal, ["", "", r#","isError":true"#])
            }
            Reply::UnknownTool => return self.filled(&fault()),
        };
        let (result_type, meta) = match self.is_inline {
            true => (r#""resultType":"complete","#, &self.tool.inline_meta),
            false => ("", &self.tool.meta),
        };
        let mut json = Vec::with_capacity(text.len() * 5 / 2 + meta.len() + 192);
        let push = |json: &mut Vec<u8>, parts: &[&str]| {
            parts.iter().for_each(|part| json.extend_from_slice(part.as_bytes()));
        };
        // Writing an id or a string to memory cannot fail.
        push(&mut json, &[r#"{"jsonrpc":"2.0","id":"#]);
        let _ = serde_json::to_writer(&mut json, &self.id);
        push(&mut json, &[r#","result":{"#, result_type, r#""content":[{"type":"text","text":"#]);
        let _ = serde_json::to_writer(&mut json, text);
        push(&mut json, &["}]"]);
        push(&mut json, &structured);
        push(&mut json, &[r#","_meta":"#, meta, "}}"]);
        json
    }
}

/// A struct that was written as an object. serde would also read one from an array.
struct Object<T>(T);

impl<'de, T: Deserialize<'de>> Deserialize<'de> for Object<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Members<T>(PhantomData<T>);

        impl<'de, T: Deserialize<'de>> Visitor<'de> for Members<T> {
            type Value = T;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("an object")
            }

            fn visit_map<A: MapAccess<'de>>(self, members: A) -> Result<T, A::Error> {
                T::deserialize(MapAccessDeserializer::new(members))
            }
        }

        deserializer.deserialize_map(Members(PhantomData)).map(Self)
    }
}
