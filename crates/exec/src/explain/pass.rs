//! The steps of a fused pass, read from the same program that would run it.

use hashbrown::HashMap;
use pilaster_data::Result;
use pilaster_plan::display::{self, Printer};
use pilaster_plan::{Expr, Plan, Var};

use crate::program::{NodeId, Op, PassBuilder, Program, Test};

pub struct PassText<'p> {
    /// The first node below the run of filters and projections.
    pub source: &'p Plan,
    pub steps: Vec<String>,
}

impl<'p> PassText<'p> {
    /// The pass that gives the plan's own columns.
    pub fn yielding(plan: &'p Plan, printer: &Printer) -> Result<PassText<'p>> {
        let (source, builder) = fuse(plan)?;
        let mut steps = Steps::of_tests(&builder, source, printer);
        for var in plan.output() {
            let text = steps.name(builder.program.node_of(&var));
            if text != display::column(&var) {
                steps.lines.push(format!("{} = {text}", display::column(&var)));
            }
        }
        Ok(PassText { source, steps: steps.lines })
    }

    /// The pass that goes on to compute these expressions, and what it calls each.
    pub fn computing<'e>(
        plan: &'p Plan,
        exprs: impl Iterator<Item = &'e Expr>,
        printer: &Printer,
    ) -> Result<(PassText<'p>, HashMap<&'e Expr, String>)> {
        let (source, mut builder) = fuse(plan)?;
        let nodes: Vec<_> = exprs.map(|expr| Ok((expr, builder.program.add(expr)?))).collect::<Result<_>>()?;
        let mut steps = Steps::of_tests(&builder, source, printer);
        let names = nodes.into_iter().map(|(expr, node)| (expr, steps.name(node))).collect();
        Ok((PassText { source, steps: steps.lines }, names))
    }
}

fn fuse(plan: &Plan) -> Result<(&Plan, PassBuilder)> {
    let (Plan::Filter { input, .. } | Plan::Project { input, .. }) = plan else {
        return Ok((plan, PassBuilder::over(&plan.output())));
    };
    let (source, mut builder) = fuse(input)?;
    match plan {
        Plan::Filter { predicate, .. } => builder.filter(predicate)?,
        Plan::Project { columns, .. } => builder.project(columns.iter().map(|(var, expr)| (var, expr)))?,
        _ => {}
    }
    Ok((source, builder))
}

struct Steps<'a> {
    program: &'a Program,
    inputs: Vec<Var>,
    printer: &'a Printer<'a>,
    numbers: HashMap<NodeId, usize>,
    lines: Vec<String>,
}

impl<'a> Steps<'a> {
    fn of_tests(builder: &'a PassBuilder, source: &Plan, printer: &'a Printer) -> Steps<'a> {
        let (program, inputs) = (&builder.program, source.output());
        let mut steps = Steps { program, inputs, printer, numbers: HashMap::new(), lines: Vec::new() };
        for test in &builder.tests {
            if let Test::Predicate(node) = test {
                let condition = steps.name(*node);
                steps.lines.push(format!("keep {condition}"));
            }
        }
        steps
    }

    /// What a value is called. A computed one gets its step, after those it needs, when it is first named.
    fn name(&mut self, id: NodeId) -> String {
        if let Some(number) = self.numbers.get(&id) {
            return format!("#{number}");
        }
        let node = &self.program.nodes[id];
        let arguments: Vec<String> = node.arguments.iter().map(|&argument| self.name(argument)).collect();
        let text = match &node.op {
            Op::Input(index) => return display::column(&self.inputs[*index]),
            Op::Constant(literal, _) => return self.printer.value(&literal.dtype, &literal.value),
            Op::Call(function) => display::call(function, arguments),
            Op::And => display::separated(arguments, " && "),
            Op::Or => display::separated(arguments, " || "),
            Op::Case => format!("case({})", display::list(arguments)),
            Op::Coalesce => format!("coalesce({})", display::list(arguments)),
        };
        let number = self.numbers.len() + 1;
        self.numbers.insert(id, number);
        self.lines.push(format!("#{number} = {text}"));
        format!("#{number}")
    }
}
