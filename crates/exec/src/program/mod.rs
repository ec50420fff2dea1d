//! Expressions as one DAG in which equal subexpressions are one node, evaluated a block at a time.

mod branches;
mod evaluate;
mod few_values;
mod labels;
mod pass;

use std::sync::Arc;

use hashbrown::HashMap;
use pilaster_data::function::{BoundScalar, Role};
use pilaster_data::{Column, DType, Result};
use pilaster_plan::{Expr, Literal, Var};

pub use evaluate::widened;
pub use pass::{Pass, PassBuilder, PassRunner, Test};

/// An index into [`Program::nodes`].
pub type NodeId = usize;

#[derive(Clone)]
pub enum Op {
    /// A column of the block.
    Input(usize),
    /// The literal, and the same as a column of one row.
    Constant(Literal, Column),
    Call(Arc<BoundScalar>),
    And,
    Or,
    Case,
    Coalesce,
}

/// Which columns of the block a node depends on.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Reads {
    Nothing,
    One(usize),
    Several,
}

pub struct Node {
    pub op: Op,
    /// Earlier nodes.
    pub arguments: Vec<NodeId>,
    pub dtype: DType,
    reads: Reads,
    can_fail: bool,
    cheap: bool,
    /// Where its value is remembered, if several others use it.
    slot: Option<usize>,
    uses: usize,
    depth: usize,
}

#[derive(PartialEq, Eq, Hash)]
enum Identity {
    Input(usize),
    Constant(Literal),
    Computed(&'static str, DType, Vec<NodeId>),
}

#[derive(Default)]
pub struct Program {
    pub nodes: Vec<Node>,
    /// The longest chain of nodes, which is how deep evaluation recurses.
    pub depth: usize,
    /// For each slot, whether it remembers a gathered input rather than a computed value.
    slot_is_input: Vec<bool>,
    known: HashMap<Identity, NodeId>,
    /// What each column of the plan stands for.
    bindings: HashMap<u64, NodeId>,
}

impl Program {
    /// A program over blocks that hold these columns.
    pub fn over(inputs: &[Var]) -> Program {
        let mut program = Program::default();
        for (index, var) in inputs.iter().enumerate() {
            let node = program.intern(Identity::Input(index), Op::Input(index), Vec::new(), &var.dtype);
            program.bind(var, node);
        }
        program
    }

    pub fn bind(&mut self, var: &Var, node: NodeId) {
        self.bindings.insert(var.id, node);
    }

    pub fn node_of(&self, var: &Var) -> NodeId {
        *self.bindings.get(&var.id).unwrap_or_else(|| panic!("the column {} is not in scope", var.name))
    }

    /// The node that computes `expr`, added unless an equal one exists.
    pub fn add(&mut self, expr: &Expr) -> Result<NodeId> {
        let (name, op) = match expr {
            Expr::Column(var) => return Ok(self.node_of(var)),
            Expr::Literal(literal) => {
                let column = Column::from_scalars(&literal.dtype, std::slice::from_ref(&literal.value))?;
                let op = Op::Constant(literal.clone(), column);
                return Ok(self.intern(Identity::Constant(literal.clone()), op, Vec::new(), &literal.dtype));
            }
            Expr::Call(function, _) => (function.name, Op::Call(function.clone())),
            Expr::And(_) => ("and", Op::And),
            Expr::Or(_) => ("or", Op::Or),
            Expr::Case(_) => ("case", Op::Case),
            Expr::Coalesce(_) => ("coalesce", Op::Coalesce),
        };
        let arguments: Vec<NodeId> = expr.children().iter().map(|child| self.add(child)).collect::<Result<_>>()?;
        Ok(self.intern(Identity::Computed(name, expr.dtype().clone(), arguments.clone()), op, arguments, expr.dtype()))
    }

    fn intern(&mut self, identity: Identity, op: Op, arguments: Vec<NodeId>, dtype: &DType) -> NodeId {
        if let Some(&known) = self.known.get(&identity) {
            return known;
        }
        let (mut reads, mut can_fail, mut cheap) = match &op {
            Op::Input(index) => (Reads::One(*index), false, true),
            Op::Call(function) => (Reads::Nothing, function.can_fail || rescales_instants(function), function.cheap),
            Op::Case | Op::Coalesce => (Reads::Nothing, false, false),
            Op::Constant(..) | Op::And | Op::Or => (Reads::Nothing, false, true),
        };
        for &argument in &arguments {
            self.count_use(argument);
            let argument = &self.nodes[argument];
            can_fail |= argument.can_fail;
            cheap &= argument.cheap;
            reads = match (reads, argument.reads) {
                (Reads::Nothing, other) | (other, Reads::Nothing) => other,
                (ours, theirs) if ours == theirs => ours,
                _ => Reads::Several,
            };
        }
        let depth = 1 + arguments.iter().map(|&argument| self.nodes[argument].depth).max().unwrap_or(0);
        self.depth = self.depth.max(depth);
        self.nodes.push(Node {
            op,
            arguments,
            dtype: dtype.clone(),
            reads,
            can_fail,
            cheap,
            slot: None,
            uses: 0,
            depth,
        });
        self.known.insert(identity, self.nodes.len() - 1);
        self.nodes.len() - 1
    }

    fn count_use(&mut self, id: NodeId) {
        let node = &mut self.nodes[id];
        node.uses += 1;
        if node.uses == 2 && !matches!(node.op, Op::Constant(..)) {
            node.slot = Some(self.slot_is_input.len());
            self.slot_is_input.push(matches!(node.op, Op::Input(_)));
        }
    }
}

/// Plans take such a cast as safe, though it fails over 290,000 years away. A pass at least keeps it behind its guards.
fn rescales_instants(function: &BoundScalar) -> bool {
    let is_instant = |dtype: &DType| matches!(dtype, DType::Date | DType::Timestamp(_));
    function.role == Role::Cast && is_instant(&function.inputs[0]) && is_instant(&function.output)
}
