//! A connection that a check can restart, with the tools that it found.

use std::rc::Rc;
use std::time::Duration;

use serde_json::Value;

use crate::Error;
use crate::manifest;
use crate::tool::Tool;
use crate::wire::{self, Client, Target};

pub(crate) const NOTHING_TO_CALL: &str = "no tool is annotated read-only and closed-world; name those that are safe to call with --allow";

pub(crate) struct Session {
    pub(crate) target: Target,
    pub(crate) client: Client,
    pub(crate) tools: Vec<Rc<Tool>>,
    /// The manifest as it was first listed.
    pub(crate) manifest: Value,
    /// Once the manifest has prompts: those whose text it leaves out.
    varying_prompts: Option<Vec<String>>,
    earlier_stderr: String,
}

impl Session {
    pub(crate) fn start(target: Target, allowed: &[String]) -> Result<Self, Error> {
        let mut client = target.connect()?;
        let listed = client.list_tools()?;
        let manifest = manifest::build(client.server(), &listed);
        let tools: Vec<_> =
            listed.into_iter().map(|listing| Rc::new(Tool::new(listing, allowed))).collect();
        if let Some(name) = allowed.iter().find(|name| tools.iter().all(|tool| tool.name != **name))
        {
            return Err(Error::Usage(format!(
                "--allow names {name}, but the server lists no such tool"
            )));
        }
        Ok(Self {
            target,
            client,
            tools,
            manifest,
            varying_prompts: None,
            earlier_stderr: String::new(),
        })
    }

    pub(crate) fn callable(&self) -> Vec<Rc<Tool>> {
        self.tools.iter().filter(|tool| tool.may_call).cloned().collect()
    }

    /// Makes the prompts a part of the manifest.
    pub(crate) fn add_prompts(&mut self, varying: Vec<String>) -> Result<(), wire::Error> {
        self.varying_prompts = Some(varying);
        let first = self.manifest.take();
        self.manifest = self.with_prompts(first)?;
        Ok(())
    }

    fn with_prompts(&mut self, mut manifest: Value) -> Result<Value, wire::Error> {
        if let Some((varying, members)) =
            self.varying_prompts.as_ref().zip(manifest.as_object_mut())
        {
            members.insert("prompts".to_owned(), manifest::prompts(&mut self.client, varying)?);
        }
        Ok(manifest)
    }

    /// The manifest as the server lists it now.
    pub(crate) fn list_again(&mut self) -> Result<Value, wire::Error> {
        let listed = self.client.list_tools()?;
        self.with_prompts(manifest::build(self.client.server(), &listed))
    }

    /// Replaces a child that died or hangs, or opens a new HTTP session.
    pub(crate) fn restart(&mut self) -> Result<(), wire::Error> {
        self.client.close(Duration::ZERO);
        let mut fresh = self.target.connect()?;
        fresh.list_tools()?;
        self.earlier_stderr.push_str(&self.client.stderr());
        self.client = fresh;
        Ok(())
    }

    /// Ends the child, and gives all that it and those before it wrote to stderr.
    pub(crate) fn finish(&mut self) -> String {
        self.client.close(Duration::from_secs(5));
        format!("{}{}", self.earlier_stderr, self.client.stderr())
    }
}
