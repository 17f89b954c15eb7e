//! Runs a command, follows it through later calls, and makes a result of how it ended.

use serde_json::{Value, json};

use crate::{Answer, Result, failure, host, items, output, text};

/// The longest wait that the host takes, so that only the call's `maxWait` ends one.
const UNTIL_MAX_WAIT: u64 = 1 << 50;

/// Ends the description of a shell whose stdout is its result. A plugin's memory does not last, and
/// a reload may change the tool, so this is how a later call knows.
const JSON_MARK: &str = " (json)";

/// Has the full names of the tools that act on a shell, for messages.
pub struct Shells<'a> {
    pub resume_tool: &'a str,
    pub stop_tool: &'a str,
}

impl Shells<'_> {
    /// Runs a tool's command. Only a tool with `json: true` has `input`.
    pub fn start(&self, tool: &str, argv: Vec<String>, input: Option<&Value>) -> Result<Answer> {
        let mut request = json!({"argv": argv, "description": tool, "closeStdin": true, "timeout": UNTIL_MAX_WAIT});
        if let Some(input) = input {
            request["stdinContent"] = format!("{input}\n").into();
            request["description"] = format!("{tool}{JSON_MARK}").into();
        }
        let reply = self.finished(host::start(&request)?)?;
        self.result(reply, input.is_some())
    }

    /// Answers as the call that started the shell would have, or reads a part of its output.
    pub fn resume(&self, mut request: Value) -> Result<Answer> {
        if request.get("stream").is_some() && request.get("offset").is_none() {
            request["offset"] = 0.into();
        }
        if request.get("offset").is_some() || request.get("search").is_some() {
            return Ok(host::message(&request)?.into());
        }
        request = json!({"shellId": request["shellId"], "timeout": UNTIL_MAX_WAIT});
        let reply = output::from_first_byte(self.finished(host::message(&request)?)?)?;
        let shells = host::list(&json!({"limit": i32::MAX}))?;
        let is_json = items(&shells["processes"]).iter().any(|shell| {
            shell["id"] == reply["shellId"] && text(&shell["description"]).ends_with(JSON_MARK)
        });
        self.result(reply, is_json)
    }

    pub fn stop(&self, shell_id: &Value) -> Result<Answer> {
        let reply = host::message(&json!({"shellId": shell_id, "terminate": true}))?;
        self.result(output::from_first_byte(reply)?, false)
    }

    /// Passes on the reply of a shell that has exited.
    fn finished(&self, mut reply: Value) -> Result<Value> {
        // The host's last hint names a function that only plugins can call.
        if let Some(at) = text(&reply["hint"]).find("This call has waited") {
            reply["hint"] = text(&reply["hint"])[..at].trim_end().into();
            if let (0, Some(members)) = (at, reply.as_object_mut()) {
                members.shift_remove("hint");
            }
        }
        if reply["completed"] == true {
            return Ok(reply);
        }
        let message = format!(
            "the command outlasted this call and still runs as shell {}; \
             call {} with that shellId to wait on, or {} to end it",
            text(&reply["shellId"]),
            self.resume_tool,
            self.stop_tool
        );
        Err(about(&reply, failure("unfinished", message)))
    }

    fn result(&self, mut reply: Value, is_json: bool) -> Result<Answer> {
        let how_to_read = format!(
            "call {} with this shellId and a search, or a stream and an offset",
            self.resume_tool
        );
        if is_json && reply["status"] == "completed" {
            return output::result(&reply["shellId"], &how_to_read).map_err(|mut failure| {
                failure["shellId"] = reply["shellId"].take();
                failure
            });
        }
        if reply.get("omitted").is_some() {
            let hint = format!(
                "{} To read what is omitted, {how_to_read}.",
                text(&reply["hint"])
            );
            reply["hint"] = hint.trim_start().into();
        }
        if !is_json {
            return Ok(reply.into());
        }
        let mut message = match (&reply["exitCode"], &reply["signal"]) {
            _ if reply["status"] == "terminated" => "the command was terminated".into(),
            (Value::Number(code), _) => format!("the command exited with code {code}"),
            (_, Value::String(signal)) => format!("the command died of {signal}"),
            _ => "the command failed".into(),
        };
        let stderr = reply["stderr"].take();
        let stderr = text(&stderr).trim();
        if !stderr.is_empty() {
            message += &format!(": {stderr}");
        }
        Err(about(&reply, failure("failed", message)))
    }
}

/// Adds to a failure all that a reply says besides.
fn about(reply: &Value, mut failure: Value) -> Value {
    for (key, value) in reply.as_object().into_iter().flatten() {
        let said = ["mode", "status", "completed", "callExpiring"].contains(&key.as_str());
        if !said && !value.is_null() && value != "" {
            failure[key] = value.clone();
        }
    }
    failure
}
