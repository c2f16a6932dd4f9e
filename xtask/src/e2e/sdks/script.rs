//! Calls that reach every tool, with the replies that the project's own client got.

use std::collections::BTreeSet;

use anyhow::{Context, Result, ensure};
use mcp_check::wire::{Client, Reply, Target};
use serde_json::{Value, json};

pub(super) struct Script {
    client: Client,
    answered: BTreeSet<String>,
    refusals: usize,
    pub(super) tools: Vec<String>,
    pub(super) calls: Vec<Value>,
    pub(super) replies: Vec<Value>,
    /// The text of each prompt.
    pub(super) prompts: Vec<Value>,
}

fn at(answer: &Value, pointer: &str) -> Result<Value> {
    answer.pointer(pointer).cloned().with_context(|| format!("there is no {pointer} in {answer}"))
}

impl Script {
    pub(super) fn record(url: &str, is_demo: bool) -> Result<Self> {
        let mut client = Target::http(url).connect()?;
        let listed = client.list_tools()?;
        let tools: Vec<_> =
            listed.iter().filter_map(|tool| Some(tool.get("name")?.as_str()?.to_owned())).collect();
        let (answered, calls, replies, prompts) = Default::default();
        let mut script =
            Self { client, answered, refusals: 0, tools: tools.clone(), calls, replies, prompts };
        script.soc_tools()?;
        script.event_tools()?;
        if is_demo {
            script.demo_tools()?;
            script.get_prompts()?;
        }
        for tool in &tools {
            ensure!(
                script.answered.contains(tool),
                "{tool} is listed, but the script has no call to it"
            );
            script.refusal(tool, json!({"no_such_argument": 1}), json!("invalid_input"))?;
        }
        script.refusal("no_such_tool", json!({}), json!(-32602))?;
        Ok(script)
    }

    pub(super) fn summary(&self) -> String {
        let answers = self.calls.len() - self.refusals;
        format!("{} tools, {answers} answers, {} refusals", self.tools.len(), self.refusals)
    }

    fn get_prompts(&mut self) -> Result<()> {
        let listed =
            at(&self.client.request("prompts/list", json!({}))?.message, "/result/prompts")?;
        for prompt in listed.as_array().into_iter().flatten() {
            let argument = at(prompt, "/arguments/0/name")?;
            let arguments = json!({argument.as_str().unwrap_or_default(): "24h"});
            let params = json!({"name": at(prompt, "/name")?, "arguments": arguments});
            let filled = self.client.request("prompts/get", params)?;
            self.prompts.push(at(&filled.message, "/result/messages/0/content/text")?);
        }
        ensure!(!self.prompts.is_empty(), "the demo offers no prompt");
        Ok(())
    }

    /// Ids and names come from earlier answers, so this fits any data with alerts, incidents and intel.
    fn soc_tools(&mut self) -> Result<()> {
        self.answer("list_sources", json!({}))?;
        let triage = self.answer("triage_alerts", json!({}))?;
        self.finds("get_alert", json!({"id": at(&triage, "/groups/0/example_id")?}), "/alert/id")?;
        let hosts = self.answer("count_alerts", json!({"group_by": "host"}))?;
        let host = at(&hosts, "/groups/0/key")?;
        self.answer("count_alerts", json!({"interval": "day", "host": host}))?;
        self.finds("search_alerts", json!({"host": host, "limit": 50}), "/alerts/0")?;
        self.answer("investigate_entity", json!({"entity": host}))?;
        self.answer("find_related", json!({"id": at(&triage, "/groups/0/example_id")?}))?;
        self.finds("build_timeline", json!({"host": host}), "/entries/0")?;
        self.finds("search_incidents", json!({"limit": 50}), "/incidents/0/id")?;
        let incidents = self.answer("list_open_incidents", json!({}))?;
        self.finds(
            "summarize_incident",
            json!({"id": at(&incidents, "/incidents/0/id")?}),
            "/title",
        )?;
        // Answers for what is absent have nulls where others have values.
        self.answer("get_alert", json!({"id": "absent-0"}))?;
        self.answer("summarize_incident", json!({"id": "absent-0"}))?;
        // The demo lists the first, and the fixtures the second.
        for ioc in ["185.220.101.42", "203.0.113.8"] {
            self.answer("get_threat_intel", json!({"ioc": ioc}))?;
        }
        let text = "Zürich saw 185.220.101[.]42 and 203.0.113.8";
        self.finds("check_indicators", json!({"text": text}), "/indicators/1")?;
        self.answer("hunt_intel", json!({}))?;
        self.refusal("get_threat_intel", json!({"ioc": "a; whoami"}), json!("invalid_input"))
    }

    /// The data need not hold events. Their tools must then refuse.
    fn event_tools(&mut self) -> Result<()> {
        let kind = at(&self.answer("describe_fields", json!({}))?, "/kind")?;
        let conditions = json!([{"field": "source", "op": "exists"}]);
        self.finds("search_alerts", json!({"where": conditions, "fields": "host"}), "/alerts/0")?;
        for (tool, arguments) in [
            ("search_events", json!({"where": conditions, "fields": "host,hash"})),
            ("count_events", json!({"group_by": "source,action", "sum": "dest_port"})),
            ("process_tree", json!({"process": "powershell.exe"})),
        ] {
            if kind == "events" {
                self.answer(tool, arguments)?;
            } else {
                self.refusal(tool, arguments, json!("unavailable"))?;
                self.answered.insert(tool.to_owned());
            }
        }
        Ok(())
    }

    /// Scans and actions are dry runs in the demo.
    fn demo_tools(&mut self) -> Result<()> {
        for tank in ["TK-102", "TK-999", "no tank"] {
            self.answer("get_tank_status", json!({"tank_id": tank}))?;
        }
        self.answer("show_scope_policy", json!({}))?;
        self.answer("discover_hosts", json!({}))?;
        for tool in ["validate_target", "scan_common_ports"] {
            self.answer(tool, json!({"target": "10.10.10.5"}))?;
        }
        self.refusal("scan_common_ports", json!({"target": "127.0.0.1"}), json!("out_of_scope"))?;
        // A request that is pending is not filed again, so each client gets these same ids.
        let request = self.answer("isolate_host", json!({"hostname": "fs-01"}))?;
        self.answer("release_host", json!({"hostname": "web-01"}))?;
        let verdict = json!({"id": "ALT-2025-0086", "verdict": "true_positive", "reason": "Stage 2", "whole_group": true});
        self.answer("record_verdict", verdict)?;
        self.answer("get_action_status", json!({"action_id": at(&request, "/action_id")?}))?;
        self.refusal("isolate_host", json!({"hostname": "dc-01"}), json!("out_of_scope"))
    }

    fn call(&mut self, tool: &str, arguments: Value) -> Result<Reply> {
        self.calls.push(json!({"name": tool, "arguments": arguments}));
        let reply = self.client.call_tool(tool, arguments)?;
        self.replies.push(reply.message.clone());
        Ok(reply)
    }

    fn answer(&mut self, tool: &str, arguments: Value) -> Result<Value> {
        let reply = self.call(tool, arguments)?;
        ensure!(!reply.is_refusal(), "{tool} refused: {}", reply.body());
        self.answered.insert(tool.to_owned());
        Ok(reply.body())
    }

    fn finds(&mut self, tool: &str, arguments: Value, pointer: &str) -> Result<()> {
        let answer = self.answer(tool, arguments)?;
        ensure!(!at(&answer, pointer)?.is_null(), "{tool} found nothing: {answer}");
        Ok(())
    }

    fn refusal(&mut self, tool: &str, arguments: Value, code: Value) -> Result<()> {
        let body = self.call(tool, arguments)?.body();
        ensure!(at(&body, "/error/code")? == code, "{tool} did not refuse as {code}: {body}");
        self.refusals += 1;
        Ok(())
    }
}
