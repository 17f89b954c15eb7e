//! Checks arguments against their schema, and reads them as loosely as the kits do.
//!
//! `host/config/property.go` refuses every keyword that this module does not enforce.

mod bounds;
mod types;

use regex_lite::Regex;
use serde_json::{Map, Value};

use crate::{Result, failure, items, text};

pub struct Checker<'a> {
    /// Each `pattern` of the schemas, spelt as `regex_lite` reads it.
    pub patterns: &'a Value,
    /// The arguments that no word uses. A script can tell an empty one from an absent one.
    pub on_stdin: &'a [Value],
}

/// Refuses the argument with this name, or path such as `files[2]`.
pub fn refuse(name: &str, reason: &str) -> Value {
    failure("invalid", format!("argument \"{name}\" {reason}"))
}

impl Checker<'_> {
    /// Returns the arguments with their declared types, and with the defaults of those that are absent.
    pub fn arguments(&self, arguments: Value, schema: &Value) -> Result<Value> {
        match arguments {
            Value::Object(members) => self.object(members, schema, ""),
            _ => Err(failure("invalid", "the arguments must be an object")),
        }
    }

    /// `prefix` is empty for the arguments themselves, and else a path and a dot.
    fn object(&self, members: Map<String, Value>, schema: &Value, prefix: &str) -> Result<Value> {
        let no_properties = Map::new();
        let properties = schema["properties"].as_object().unwrap_or(&no_properties);
        let others = &schema["additionalProperties"];

        let mut clean = Map::new();
        for (key, value) in members {
            let name = format!("{prefix}{key}");
            let value = match properties.get(&key) {
                None if others == false => return Err(unknown(&name, properties)),
                None => self.value(value, others, &name)?,
                Some(property) if !is_empty(&value) => self.value(value, property, &name)?,
                Some(property) => {
                    let as_json = !prefix.is_empty() || self.on_stdin.iter().any(|n| *n == *key);
                    if !as_json || !types::admit(property, &value) {
                        continue;
                    }
                    match self.value(value, property, &name) {
                        Ok(value) => value,
                        Err(failure) if is_required(schema, &key) => return Err(failure),
                        // Models send an empty value for what they mean to leave out.
                        Err(_) => continue,
                    }
                }
            };
            clean.insert(key, value);
        }
        for (key, property) in properties {
            if let Some(default) = property.get("default")
                && !clean.contains_key(key)
            {
                clean.insert(key.clone(), default.clone());
            }
        }
        let mut required = items(&schema["required"]).iter().map(text);
        match required.find(|key| !clean.contains_key(*key)) {
            Some(key) => Err(refuse(&format!("{prefix}{key}"), "is required")),
            None => Ok(clean.into()),
        }
    }

    fn value(&self, value: Value, schema: &Value, name: &str) -> Result<Value> {
        let must = |what: String| refuse(name, &format!("must {what}"));
        let value = match types::coerce(value, schema).map_err(must)? {
            Value::Object(members) => self.object(members, schema, &format!("{name}."))?,
            Value::Array(list) => {
                let item = |(i, item)| self.value(item, &schema["items"], &format!("{name}[{i}]"));
                let list = list.into_iter().enumerate().map(item);
                list.collect::<Result<_>>()?
            }
            scalar => scalar,
        };
        let value = bounds::choose(value, schema).map_err(must)?;
        bounds::check(&value, schema).map_err(must)?;
        if let (Some(pattern), Some(text)) = (schema["pattern"].as_str(), value.as_str())
            && !compile(pattern, self.patterns)?.is_match(text)
        {
            return Err(must(format!("match the pattern {pattern}")));
        }
        Ok(value)
    }
}

pub fn compile(pattern: &str, patterns: &Value) -> Result<Regex> {
    let spelt = patterns[pattern].as_str().unwrap_or(pattern);
    Regex::new(spelt).map_err(|error| {
        failure(
            "failed",
            format!("the pattern {pattern} cannot be used, so simplify it: {error}"),
        )
    })
}

fn is_required(schema: &Value, key: &str) -> bool {
    items(&schema["required"]).iter().any(|name| name == key)
}

fn is_empty(value: &Value) -> bool {
    match value {
        Value::Null => true,
        Value::String(text) => text.is_empty(),
        Value::Array(list) => list.is_empty(),
        Value::Object(members) => members.is_empty(),
        Value::Bool(_) | Value::Number(_) => false,
    }
}

fn unknown(name: &str, properties: &Map<String, Value>) -> Value {
    let known: Vec<_> = properties.keys().map(String::as_str).collect();
    let known = match known.join(", ") {
        none if none.is_empty() => "none".into(),
        known => known,
    };
    let message = format!("unknown argument \"{name:.100}\"; this tool takes {known}");
    failure("invalid", message)
}
