//! The keyword `type`. An error completes the sentence "It must ...".

use serde_json::Value;

use crate::{items, text};

fn declared(schema: &Value) -> Vec<&str> {
    match &schema["type"] {
        Value::String(one) => vec![one],
        several => items(several).iter().map(text).collect(),
    }
}

/// Reports whether a value has one of the schema's types as it stands. Null must be named.
pub fn admit(schema: &Value, value: &Value) -> bool {
    let types = declared(schema);
    types.iter().any(|name| has(value, name)) || types.is_empty() && !value.is_null()
}

pub fn coerce(value: Value, schema: &Value) -> Result<Value, String> {
    let types = declared(schema);
    if types.is_empty() || admit(schema, &value) {
        return Ok(value);
    }
    let converted = types.iter().find_map(|name| convert(&value, name));
    converted.ok_or_else(|| {
        let names: Vec<_> = types.into_iter().map(describe).collect();
        format!("be {}", names.join(" or "))
    })
}

fn has(value: &Value, name: &str) -> bool {
    match value {
        Value::Null => name == "null",
        Value::Bool(_) => name == "boolean",
        Value::Number(n) => name == "number" || name == "integer" && !n.is_f64(),
        Value::String(_) => name == "string",
        Value::Array(_) => name == "array",
        Value::Object(_) => name == "object",
    }
}

fn convert(value: &Value, name: &str) -> Option<Value> {
    let parse = |text: &str| serde_json::from_str::<Value>(text).ok();
    match (name, value) {
        (_, Value::Null) => None,
        ("string", Value::Number(_) | Value::Bool(_)) => Some(value.to_string().into()),
        ("boolean", Value::String(text)) => {
            parse(&text.to_ascii_lowercase()).filter(Value::is_boolean)
        }
        ("number", Value::String(text)) => number(text.trim()),
        ("integer", Value::String(text)) => integer(number(text.trim())?),
        ("integer", Value::Number(_)) => integer(value.clone()),
        ("object", Value::String(text)) => parse(text).filter(Value::is_object),
        ("array", lone) => {
            let list = lone.as_str().and_then(parse).filter(Value::is_array);
            Some(list.unwrap_or_else(|| vec![lone.clone()].into()))
        }
        _ => None,
    }
}

fn number(text: &str) -> Option<Value> {
    if let Ok(whole) = text.parse::<i128>() {
        // Digits that fit no integer are refused, where a float would round them.
        return serde_json::Number::from_i128(whole).map(Value::Number);
    }
    serde_json::Number::from_f64(text.parse().ok()?).map(Value::Number)
}

fn integer(number: Value) -> Option<Value> {
    if !number.is_f64() {
        return Some(number);
    }
    // Past 2^53 a float has already lost digits.
    let exact = |n: &f64| n.fract() == 0.0 && n.abs() < (1u64 << 53) as f64;
    number.as_f64().filter(exact).map(|n| (n as i64).into())
}

fn describe(name: &str) -> &str {
    match name {
        "boolean" => "true or false",
        "integer" => "an integer",
        "number" => "a number",
        "string" => "a string",
        "array" => "a list",
        "object" => "an object",
        other => other,
    }
}
