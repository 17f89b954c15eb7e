//! The keywords that narrow a type. An error completes the sentence "It must ...".

use std::{cmp::Ordering, collections::HashSet};

use serde_json::Value;

use crate::{items, words::spell};

/// Returns the member of `enum` or `const` that a value stands for. Case counts only if two differ by it.
pub fn choose(value: Value, schema: &Value) -> Result<Value, String> {
    let choices = match schema.get("const") {
        Some(only) => std::slice::from_ref(only),
        None => items(&schema["enum"]),
    };
    if choices.is_empty() {
        return Ok(value);
    }
    let same =
        |choice: &&Value| **choice == value || compare(choice, &value) == Some(Ordering::Equal);
    let spelt = spell(&value);
    let alike = |choice: &&Value| spell(choice).eq_ignore_ascii_case(&spelt);
    let alike: Vec<_> = choices.iter().filter(alike).collect();
    match (choices.iter().find(same), &alike[..]) {
        (Some(choice), _) | (None, &[choice]) => Ok(choice.clone()),
        _ => {
            let names: Vec<_> = choices.iter().map(spell).collect();
            Err(format!("be one of {}", names.join(", ")))
        }
    }
}

pub fn check(value: &Value, schema: &Value) -> Result<(), String> {
    match value {
        Value::Number(_) => range(value, schema),
        Value::String(text) => {
            let keywords = ["minLength", "maxLength"];
            size(text.chars().count(), schema, keywords, "character")
        }
        Value::Array(list) => {
            if schema["uniqueItems"] == true && !is_unique(list) {
                return Err("not hold an item twice".into());
            }
            size(list.len(), schema, ["minItems", "maxItems"], "item")
        }
        _ => Ok(()),
    }
}

fn range(number: &Value, schema: &Value) -> Result<(), String> {
    type Test = fn(Ordering) -> bool;
    let bounds: [(_, Test, _); 4] = [
        ("minimum", Ordering::is_ge, "at least"),
        ("maximum", Ordering::is_le, "at most"),
        ("exclusiveMinimum", Ordering::is_gt, "more than"),
        ("exclusiveMaximum", Ordering::is_lt, "less than"),
    ];
    for (keyword, admits, words) in bounds {
        if compare(number, &schema[keyword]).is_some_and(|order| !admits(order)) {
            return Err(format!("be {words} {}", schema[keyword]));
        }
    }
    Ok(())
}

fn size(n: usize, schema: &Value, keywords: [&str; 2], unit: &str) -> Result<(), String> {
    let (words, bound) = match keywords.map(|keyword| schema[keyword].as_u64()) {
        [Some(least), _] if (n as u64) < least => ("at least", least),
        [_, Some(most)] if n as u64 > most => ("at most", most),
        _ => return Ok(()),
    };
    let plural = if bound == 1 { "" } else { "s" };
    Err(format!("have {words} {bound} {unit}{plural}"))
}

/// Orders two numbers, and is exact for integers that a float would round.
fn compare(a: &Value, b: &Value) -> Option<Ordering> {
    let (a, b) = (a.as_number()?, b.as_number()?);
    match (a.as_i128(), b.as_i128()) {
        (Some(a), Some(b)) => Some(a.cmp(&b)),
        _ => a.as_f64()?.partial_cmp(&b.as_f64()?),
    }
}

fn is_unique(list: &[Value]) -> bool {
    let mut seen = HashSet::new();
    list.iter().all(|item| seen.insert(canonical(item)))
}

/// Spells a value so that `1.0` is `1`, and the order of an object's keys does not count.
fn canonical(value: &Value) -> String {
    let mut parts: Vec<_> = match value {
        Value::Number(n) => return n.to_string().trim_end_matches(".0").into(),
        Value::Array(list) => list.iter().map(canonical).collect(),
        Value::Object(members) => {
            let member =
                |(key, value): (&String, _)| format!("{}:{key}={}", key.len(), canonical(value));
            members.iter().map(member).collect()
        }
        _ => return value.to_string(),
    };
    if value.is_array() {
        return format!("[{}]", parts.join(","));
    }
    parts.sort_unstable();
    format!("{{{}}}", parts.join(","))
}
