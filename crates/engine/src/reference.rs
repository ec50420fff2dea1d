//! The function registry as data, from which `scripts/generate.mjs` writes the Expr methods and their reference.

use pilaster_data::function::Bind;
use pilaster_plan::builder::FORMS;
use serde::Serialize;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Record {
    group: &'static str,
    name: &'static str,
    sql_names: &'static [&'static str],
    parameters: &'static [&'static str],
    summary: &'static str,
    is_window: bool,
}

/// A JSON array with one record for each function and form.
pub fn function_reference() -> String {
    let forms = FORMS.iter().map(|form| Record {
        group: "Logic, nulls and casts",
        name: form.name,
        sql_names: form.sql_names,
        parameters: form.parameters,
        summary: form.summary,
        is_window: false,
    });
    let functions = pilaster_functions::GROUPS.iter().flat_map(|&(group, lists)| {
        lists.iter().copied().flatten().map(move |function| Record {
            group,
            name: function.name,
            sql_names: function.sql_names,
            parameters: function.parameters,
            summary: function.summary,
            is_window: matches!(function.bind, Bind::Window(_)),
        })
    });
    let functions = functions.filter(|function| FORMS.iter().all(|form| form.name != function.name));
    serde_json::to_string(&forms.chain(functions).collect::<Vec<_>>()).expect("records hold only text")
}
