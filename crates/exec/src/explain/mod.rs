//! A plan as text: a tree of operators, with the steps of each fused pass and, if it has been run, rows and times.

mod pass;
mod profile;

use pilaster_data::Result;
use pilaster_data::function::Library;
use pilaster_plan::Plan;
use pilaster_plan::display::Printer;

use crate::lower::Lowering;
use crate::operators::collect::discard;
use crate::scheduler::Job;
use pass::PassText;
pub use profile::{Meter, Profile};

/// Describes an optimized plan. With `analyze`, it runs the plan first and discards its rows.
pub async fn explain(job: &Job, plan: &Plan, library: &dyn Library, analyze: bool) -> Result<String> {
    let profile = Profile::default();
    if analyze {
        discard(job, Lowering::profiled(job, &profile).open_all(plan).await?).await?;
    }
    let mut tree = Tree { printer: Printer::new(library), profile: &profile, lines: Vec::new() };
    tree.node(plan, "", "")?;
    Ok(tree.lines.join("\n"))
}

struct Tree<'a> {
    printer: Printer<'a>,
    profile: &'a Profile,
    lines: Vec<String>,
}

impl Tree<'_> {
    /// `lead` goes before the node's first line, and `indent` before all others.
    fn node(&mut self, plan: &Plan, lead: &str, indent: &str) -> Result<()> {
        let measured = self.profile.describe(plan);
        match plan {
            Plan::Filter { .. } | Plan::Project { .. } => {
                let pass = PassText::yielding(plan, &self.printer)?;
                self.pass(pass, measured, lead, indent)
            }
            Plan::Aggregate { input, keys, aggregates, ordered } => {
                let read = aggregates.iter().flat_map(|(_, call)| call.arguments.iter().chain(&call.filter));
                let (pass, names) =
                    PassText::computing(input, keys.iter().map(|(_, key)| key).chain(read), &self.printer)?;
                let label = Printer::aggregate(keys, aggregates, *ordered, &|expr| names[expr].clone());
                self.lines.push(format!("{lead}{label}{measured}"));
                let measured =
                    if std::ptr::eq(pass.source, &**input) { String::new() } else { self.profile.describe(input) };
                self.pass(pass, measured, &format!("{indent}└─ "), &format!("{indent}   "))
            }
            _ => {
                let label = self.printer.node(plan);
                self.lines.push(format!("{lead}{label}{measured}"));
                self.inputs(&plan.inputs(), indent)
            }
        }
    }

    fn pass(&mut self, pass: PassText, measured: String, lead: &str, indent: &str) -> Result<()> {
        if pass.steps.is_empty() {
            return self.node(pass.source, lead, indent);
        }
        self.lines.push(format!("{lead}Fused pass{measured}"));
        self.lines.extend(pass.steps.iter().map(|step| format!("{indent}│  {step}")));
        self.inputs(&[pass.source], indent)
    }

    fn inputs(&mut self, inputs: &[&Plan], indent: &str) -> Result<()> {
        inputs.iter().enumerate().try_for_each(|(index, input)| {
            let (branch, below) = if index + 1 == inputs.len() { ("└─ ", "   ") } else { ("├─ ", "│  ") };
            self.node(input, &format!("{indent}{branch}"), &format!("{indent}{below}"))
        })
    }
}
