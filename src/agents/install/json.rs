//! Editing a file of JSON settings while its order, layout and comments stay.

use jsonc_parser::{
    ParseOptions,
    cst::{CstArray, CstInputValue, CstObject, CstRootNode},
};
use serde_json::Value;

/// Runs `change` on the object that `text` holds, and gives the new text.
pub(super) fn edit(text: &str, change: impl FnOnce(&CstObject) -> Result<(), String>) -> Result<String, String> {
    let options = ParseOptions {
        allow_loose_object_property_names: false,
        allow_missing_commas: false,
        allow_single_quoted_strings: false,
        ..ParseOptions::default()
    };
    let text = if text.trim().is_empty() { "{}\n" } else { text };
    let root = CstRootNode::parse(text, &options).map_err(|error| error.to_string())?;
    change(&root.object_value().ok_or("it is not a JSON object")?)?;
    Ok(root.to_string())
}

/// The object under `name`, added if it is missing.
pub(super) fn object(parent: &CstObject, name: &str) -> Result<CstObject, String> {
    parent.object_value_or_create(name).ok_or_else(|| format!("`{name}` is not an object"))
}

/// The array under `name`, added if it is missing.
pub(super) fn array(parent: &CstObject, name: &str) -> Result<CstArray, String> {
    parent.array_value_or_create(name).ok_or_else(|| format!("`{name}` is not an array"))
}

/// The value under `name`, or null.
pub(super) fn value(parent: &CstObject, name: &str) -> Value {
    parent.get(name).and_then(|property| property.value()?.to_serde_value()).unwrap_or_default()
}

pub(super) fn set(parent: &CstObject, name: &str, value: &Value) {
    match parent.get(name) {
        Some(property) => property.set_value(input(value)),
        None => drop(parent.append(name, input(value))),
    }
}

/// Removes the property `name` if it is an empty object or array, and says whether it did.
pub(super) fn remove_if_empty(parent: &CstObject, name: &str) -> bool {
    let is_empty = parent.object_value(name).is_some_and(|object| object.properties().is_empty())
        || parent.array_value(name).is_some_and(|array| array.elements().is_empty());
    parent.get(name).filter(|_| is_empty).map(|property| property.remove()).is_some()
}

pub(super) fn input(value: &Value) -> CstInputValue {
    match value {
        Value::Null => CstInputValue::Null,
        Value::Bool(flag) => CstInputValue::Bool(*flag),
        Value::Number(number) => CstInputValue::Number(number.to_string()),
        Value::String(text) => CstInputValue::String(text.clone()),
        Value::Array(items) => CstInputValue::Array(items.iter().map(input).collect()),
        Value::Object(fields) => CstInputValue::Object(fields.iter().map(|(k, v)| (k.clone(), input(v))).collect()),
    }
}
