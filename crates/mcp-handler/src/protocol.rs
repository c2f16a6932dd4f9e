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

use crate::Handler;
use crate::call::Progress;
use crate::errors::{self, NO_CALLER, UNKNOWN_TOOL};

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
        _: Option<PaginatedRequestParams>,
        cx: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        let caller = self.caller(&cx)?;
        // guard: tool_list_scope
        let allowed = self.shared.tools.iter().filter(|(scope, _)| caller.may(*scope));
        Ok(ListToolsResult::with_all_items(allowed.map(|(_, tool)| tool.clone()).collect()))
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
        let outcome = match cx.meta.get_progress_token() {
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
        self.result(&request.name, outcome).map(Into::into)
    }

    async fn list_prompts(
        &self,
        _: Option<PaginatedRequestParams>,
        cx: RequestContext<RoleServer>,
    ) -> Result<ListPromptsResult, ErrorData> {
        self.require_prompts()?;
        self.prompts_for(self.caller(&cx)?).map(ListPromptsResult::with_all_items)
    }

    async fn get_prompt(
        &self,
        request: GetPromptRequestParams,
        cx: RequestContext<RoleServer>,
    ) -> Result<GetPromptResponse, ErrorData> {
        self.require_prompts()?;
        let arguments = request.arguments.map_or(Value::Null, Value::Object);
        self.fill_prompt(self.caller(&cx)?.clone(), request.name, arguments).await.map(Into::into)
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
