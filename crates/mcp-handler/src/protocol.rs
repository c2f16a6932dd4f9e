//! The service's tools and outcomes in MCP's terms.

use std::future::pending;

use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, CustomRequest,
    CustomResult, ErrorCode, GetPromptRequestParams, GetPromptResponse, ListPromptsResult,
    ListToolsResult, MetaObject, PaginatedRequestParams, ProgressNotificationParam, ProgressToken,
    ServerConfig, Tool,
};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, Peer, RoleServer, ServerHandler};
use serde_json::Value;
use soc_core::port::Caller;
use soc_core::{Outcome, Reply, ToolDefinition};
use tokio::sync::watch;

use crate::call::Progress;
use crate::errors::{self, NO_CALLER, UNKNOWN_TOOL};
use crate::lists::require_first_page;
use crate::{Handler, NoProgress};

pub(crate) const SERVER_INFO: &str = "io.modelcontextprotocol/serverInfo";

#[expect(
    clippy::expect_used,
    reason = "`to_json` has one fixed shape, and a test compares the two"
)]
pub(crate) fn listing(tool: &ToolDefinition) -> Tool {
    serde_json::from_value(tool.to_json()).expect("a definition is an MCP tool")
}

impl Handler {
    fn caller<'a>(&'a self, cx: &'a RequestContext<RoleServer>) -> Result<&'a Caller, ErrorData> {
        let caller = match cx.extensions.get::<http::request::Parts>() {
            Some(request) => request.extensions.get(),
            None => self.caller.as_ref(),
        };
        caller.ok_or_else(|| ErrorData::invalid_request(NO_CALLER, None))
    }

    /// A revision with no `initialize` has the server name itself in every result.
    fn identify(&self, meta: &mut Option<MetaObject>, cx: &RequestContext<RoleServer>) {
        if cx.protocol_version().is_some_and(|revision| !revision.has_initialize()) {
            meta.get_or_insert_default().insert(SERVER_INFO.into(), self.shared.identity.clone());
        }
    }

    fn result(&self, name: &str, outcome: Outcome) -> Result<CallToolResult, ErrorData> {
        let result = match outcome.into_reply() {
            Reply::Answer(answer) => {
                let (value, text) = answer.into_parts();
                let mut result = CallToolResult::success(vec![ContentBlock::text(text)]);
                result.structured_content = Some(value);
                result
            }
            Reply::Refusal(refusal) => {
                CallToolResult::error(vec![ContentBlock::text(refusal.to_json().to_string())])
            }
            Reply::UnknownTool => return Err(ErrorData::invalid_params(UNKNOWN_TOOL, None)),
        };
        Ok(result.with_meta(self.service().tool(name).map(|tool| MetaObject(tool.meta()))))
    }
}

impl ServerHandler for Handler {
    fn get_info(&self) -> ServerConfig {
        self.shared.info.clone()
    }

    async fn list_tools(
        &self,
        params: Option<PaginatedRequestParams>,
        cx: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        let caller = self.caller(&cx)?;
        require_first_page(params)?;
        // guard: tool_list_scope
        let allowed = self.shared.tools.iter().filter(|(scope, _)| caller.may(*scope));
        let mut result =
            ListToolsResult::with_all_items(allowed.map(|(_, tool)| tool.clone()).collect());
        self.identify(&mut result.meta, &cx);
        Ok(result)
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        cx: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let caller = self.caller(&cx)?.clone();
        let arguments = request.arguments.map_or(Value::Null, Value::Object);
        // guard: cancellation
        let stop = cx.ct.child_token();
        let run =
            |progress| self.shared.runner.run(caller, &request.name, arguments, stop, progress);
        let http = cx.extensions.get::<http::request::Parts>();
        let has_room = http.is_none_or(|http| http.extensions.get::<NoProgress>().is_none());
        let outcome = match cx.meta.get_progress_token().filter(|_| has_room) {
            None => run(None).await,
            Some(token) => {
                let (sender, reports) = watch::channel(None);
                tokio::select! {
                    biased;
                    never = forward(reports, token, &cx.peer) => match never {},
                    outcome = run(Some(sender)) => outcome,
                }
            }
        };
        let mut result = self.result(&request.name, outcome)?;
        self.identify(&mut result.meta, &cx);
        Ok(result.into())
    }

    async fn list_prompts(
        &self,
        params: Option<PaginatedRequestParams>,
        cx: RequestContext<RoleServer>,
    ) -> Result<ListPromptsResult, ErrorData> {
        self.require_prompts()?;
        require_first_page(params)?;
        let mut result = ListPromptsResult::with_all_items(self.prompts_for(self.caller(&cx)?)?);
        self.identify(&mut result.meta, &cx);
        Ok(result)
    }

    async fn get_prompt(
        &self,
        request: GetPromptRequestParams,
        cx: RequestContext<RoleServer>,
    ) -> Result<GetPromptResponse, ErrorData> {
        self.require_prompts()?;
        let arguments = request.arguments.map_or(Value::Null, Value::Object);
        let mut result =
            self.fill_prompt(self.caller(&cx)?.clone(), request.name, arguments).await?;
        self.identify(&mut result.meta, &cx);
        Ok(result.into())
    }

    /// rmcp also sends `tools/list` here when its params do not parse. It refuses a malformed
    /// `tools/call` itself.
    async fn on_custom_request(
        &self,
        request: CustomRequest,
        _: RequestContext<RoleServer>,
    ) -> Result<CustomResult, ErrorData> {
        Err(errors::of(match request.method.as_str() {
            "tools/list" => ErrorCode::INVALID_PARAMS,
            "prompts/list" | "prompts/get" if self.require_prompts().is_ok() => {
                ErrorCode::INVALID_PARAMS
            }
            _ => ErrorCode::METHOD_NOT_FOUND,
        }))
    }
}

/// Passes progress on to the client, for as long as it is polled.
async fn forward(
    mut reports: watch::Receiver<Option<Progress>>,
    token: ProgressToken,
    client: &Peer<RoleServer>,
) -> std::convert::Infallible {
    while reports.changed().await.is_ok() {
        let Some(report) = *reports.borrow_and_update() else { continue };
        let mut progress =
            ProgressNotificationParam::new(token.clone(), report.done).with_message(report.message);
        progress.total = report.total;
        if client.notify_progress(progress).await.is_err() {
            break;
        }
    }
    pending().await
}
