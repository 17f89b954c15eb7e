//! Reads arguments as models type them, guided by the tool's schema.

use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use crate::{Error, Result};

pub(crate) fn parse<A: DeserializeOwned>(arguments: Value, schema: &Value) -> Result<A> {
    let arguments = match arguments {
        Value::Null => Map::new(),
        Value::Object(members) => members,
        _ => return Err(Error::invalid("the arguments must be an object")),
    };
    let arguments = object(arguments, schema, "")?;
    // serde reads `()` from null alone.
    if arguments.as_object().is_some_and(Map::is_empty)
        && let Ok(unit) = A::deserialize(Value::Null)
    {
        return Ok(unit);
    }
    serde_path_to_error::deserialize(arguments).map_err(|error| {
        Error::invalid(format!("argument \"{}\": {}", error.path(), error.inner()))
    })
}

fn object(members: Map<String, Value>, schema: &Value, prefix: &str) -> Result<Value> {
    let no_properties = Map::new();
    let properties = schema["properties"].as_object().unwrap_or(&no_properties);
    let others = &schema["additionalProperties"];
    // A flattened enum declares its members in branches, which are left to serde.
    let open = others == true || others.is_object() || branches(schema).next().is_some();

    let mut clean = Map::new();
    for (key, value) in members {
        let name = format!("{prefix}{key}");
        let value = match properties.get(&key) {
            Some(_) if is_absent(&value) => continue,
            Some(property) => coerce(value, property, &name)?,
            None if open => coerce(value, others, &name)?,
            None => return Err(unknown(&name, properties)),
        };
        clean.insert(key, value);
    }
    let mut required = elements(&schema["required"]).filter_map(Value::as_str);
    match required.find(|key| !clean.contains_key(*key)) {
        Some(key) => Err(Error::invalid(format!(
            "argument \"{prefix}{key}\" is required"
        ))),
        None => Ok(clean.into()),
    }
}

fn unknown(name: &str, properties: &Map<String, Value>) -> Error {
    let known: Vec<_> = properties.keys().map(String::as_str).collect();
    let known = if known.is_empty() {
        "none".into()
    } else {
        known.join(", ")
    };
    Error::invalid(format!(
        "unknown argument \"{name}\"; this tool takes {known}"
    ))
}

pub(crate) fn is_absent(value: &Value) -> bool {
    match value {
        Value::Null => true,
        Value::String(text) => text.is_empty(),
        Value::Array(items) => items.is_empty(),
        Value::Object(members) => members.is_empty(),
        Value::Bool(_) | Value::Number(_) => false,
    }
}

fn coerce(value: Value, schema: &Value, name: &str) -> Result<Value> {
    let must_be = |what: &str| Error::invalid(format!("argument \"{name}\" must be {what}"));
    let schema = without_null(schema);
    if value.is_null() {
        return Ok(value);
    }
    if let Some(names) = choices(schema) {
        let text = value.as_str().unwrap_or_default();
        let exact = names.iter().find(|name| **name == text);
        return match exact.or_else(|| names.iter().find(|name| name.eq_ignore_ascii_case(text))) {
            Some(name) => Ok((*name).into()),
            None => Err(must_be(&format!("one of {}", names.join(", ")))),
        };
    }
    match (schema["type"].as_str().unwrap_or_default(), value) {
        ("string", Value::Array(_) | Value::Object(_)) => Err(must_be("a string")),
        ("string", value @ (Value::Number(_) | Value::Bool(_))) => Ok(value.to_string().into()),
        ("boolean", value) => boolean(&value)
            .map(Value::from)
            .ok_or_else(|| must_be("true or false")),
        ("integer", value) => {
            let value = integer(&value).ok_or_else(|| must_be("an integer"))?;
            within(value, schema).map_err(|range| must_be(&range))
        }
        ("number", value) => {
            let value = number(&value).ok_or_else(|| must_be("a number"))?;
            within(value.into(), schema).map_err(|range| must_be(&range))
        }
        ("array", Value::Array(items)) => items
            .into_iter()
            .map(|item| coerce(item, &schema["items"], name))
            .collect(),
        ("array", lone) => Ok(vec![coerce(lone, &schema["items"], name)?].into()),
        ("object", Value::Object(members)) => object(members, schema, &format!("{name}.")),
        ("object", _) => Err(must_be("an object")),
        (_, value) => Ok(value),
    }
}

fn boolean(value: &Value) -> Option<bool> {
    match value {
        Value::String(text) => text.trim().to_ascii_lowercase().parse().ok(),
        _ => value.as_bool(),
    }
}

fn number(value: &Value) -> Option<f64> {
    match value {
        Value::String(text) => text.trim().parse().ok().filter(|n: &f64| n.is_finite()),
        _ => value.as_f64(),
    }
}

fn integer(value: &Value) -> Option<Value> {
    if value.is_i64() || value.is_u64() {
        return Some(value.clone());
    }
    // Past 2^53 a float has already lost digits.
    let whole = number(value).filter(|n| n.fract() == 0.0 && n.abs() < (1u64 << 53) as f64)?;
    Some((whole as i64).into())
}

fn within(value: Value, schema: &Value) -> Result<Value, String> {
    let (least, most) = (&schema["minimum"], &schema["maximum"]);
    if least.is_number() && value.as_f64() < least.as_f64() {
        return Err(format!("at least {least}"));
    }
    if most.is_number() && value.as_f64() > most.as_f64() {
        return Err(format!("at most {most}"));
    }
    Ok(value)
}

fn elements(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

fn branches(schema: &Value) -> impl Iterator<Item = &Value> {
    elements(&schema["anyOf"])
        .chain(elements(&schema["oneOf"]))
        .filter(|branch| branch["type"] != "null")
}

/// Sees through the `anyOf` that an `Option` may wrap round a schema.
fn without_null(schema: &Value) -> &Value {
    match branches(schema).collect::<Vec<_>>()[..] {
        [only] => only,
        _ => schema,
    }
}

/// The names of an enum whose variants contain no data.
fn choices(schema: &Value) -> Option<Vec<&str>> {
    let mut names: Vec<_> = elements(&schema["enum"])
        .filter_map(Value::as_str)
        .collect();
    names.extend(schema["const"].as_str());
    for branch in branches(schema) {
        names.extend(choices(branch)?);
    }
    (!names.is_empty()).then_some(names)
}
