//! Evaluates a program's nodes over the live rows of one block.

use std::borrow::Cow;

use hashbrown::HashMap;
use pilaster_compute::filter::Selection;
use pilaster_compute::labels::PerDictionary;
use pilaster_compute::select::{and_validity, decode, gather, take, with_nulls};
use pilaster_data::function::{Arguments, BoundScalar};
use pilaster_data::{Batch, Buf, Buffer, Column, Physical, Result};

use super::labels::LabelResults;
use super::{NodeId, Op, Program, Reads, few_values};

/// A column with a slot for each row of its frame, or with one slot for all of them.
pub type Value<'a> = Cow<'a, Column>;

enum Rows {
    All,
    Selected(Selection),
    /// What is left after several selections.
    Listed(Buf<u32>),
}

/// Some rows of a block, and the shared nodes that have been computed for them.
pub struct Frame<'a> {
    block: &'a [Column],
    rows: Rows,
    pub len: usize,
    computed: Vec<Option<Column>>,
}

impl<'a> Frame<'a> {
    pub fn new(block: &'a Batch) -> Frame<'a> {
        Frame { block: &block.columns, rows: Rows::All, len: block.len, computed: Vec::new() }
    }

    /// The rows that are kept. Input columns are filtered only when a node asks for them.
    pub fn narrowed(&self, program: &Program, kept: Selection) -> Result<Frame<'a>> {
        let carry = |(slot, column): (usize, &Option<Column>)| match column {
            Some(_) if program.slot_is_input[slot] => Ok(None),
            Some(column) if column.len() == self.len => kept.filter(column).map(Some),
            other => Ok(other.clone()),
        };
        let computed = self.computed.iter().enumerate().map(carry).collect::<Result<_>>()?;
        let len = kept.count();
        let rows = match &self.rows {
            Rows::All => Rows::Selected(kept),
            Rows::Selected(earlier) => Rows::Listed(gather(earlier.rows()?, kept.rows()?)?),
            Rows::Listed(rows) => Rows::Listed(gather(rows, kept.rows()?)?),
        };
        Ok(Frame { block: self.block, len, rows, computed })
    }
}

/// One thread's evaluator.
pub struct Evaluator<'p> {
    pub program: &'p Program,
    /// `None` inside means that some label raises an error, so rows are evaluated one by one.
    over_labels: HashMap<NodeId, PerDictionary<Option<LabelResults>>>,
}

impl<'p> Evaluator<'p> {
    pub fn new(program: &'p Program) -> Evaluator<'p> {
        Evaluator { program, over_labels: HashMap::new() }
    }

    /// The node's value, with a decimal in the slots that its type calls for. The frame is not empty.
    pub fn value<'a>(&mut self, id: NodeId, frame: &mut Frame<'a>) -> Result<Value<'a>>
    where
        'p: 'a,
    {
        let value = self.narrow_value(id, frame)?;
        Ok(widened(&value)?.map_or(value, Cow::Owned))
    }

    /// As [`Evaluator::value`], but a wide decimal may come in `i64` slots.
    pub fn narrow_value<'a>(&mut self, id: NodeId, frame: &mut Frame<'a>) -> Result<Value<'a>>
    where
        'p: 'a,
    {
        let node = &self.program.nodes[id];
        if let Some(Some(known)) = node.slot.and_then(|slot| frame.computed.get(slot)) {
            return Ok(Cow::Owned(known.clone()));
        }
        let column = match (&node.op, &frame.rows) {
            (Op::Constant(_, column), _) => return Ok(Cow::Borrowed(column)),
            (Op::Input(index), Rows::All) => return Ok(Cow::Borrowed(&frame.block[*index])),
            (Op::Input(index), Rows::Selected(selection)) => selection.filter(&frame.block[*index])?,
            (Op::Input(index), Rows::Listed(rows)) => take(&frame.block[*index], rows)?,
            _ => match self.through_labels(id, frame)? {
                Some(column) => column,
                None => self.compute(id, frame)?,
            },
        };
        if let Some(slot) = node.slot {
            frame.computed.resize(self.program.slot_is_input.len(), None);
            frame.computed[slot] = Some(column.clone());
        }
        Ok(Cow::Owned(column))
    }

    fn compute<'a>(&mut self, id: NodeId, frame: &mut Frame<'a>) -> Result<Column>
    where
        'p: 'a,
    {
        let node = &self.program.nodes[id];
        match &node.op {
            Op::Call(function) => self.call(function, &node.arguments, frame),
            Op::And => self.logic(&node.arguments, false, frame),
            Op::Or => self.logic(&node.arguments, true, frame),
            Op::Case => self.case(&node.arguments, frame),
            _ => self.coalesce(&node.arguments, frame),
        }
    }

    fn call<'a>(&mut self, function: &BoundScalar, arguments: &[NodeId], frame: &mut Frame<'a>) -> Result<Column>
    where
        'p: 'a,
    {
        let mut values = Vec::with_capacity(arguments.len());
        for &argument in arguments {
            values.push(match function.takes_narrow_decimals {
                true => self.narrow_value(argument, frame)?,
                false => self.value(argument, frame)?,
            });
        }
        let len = values.iter().map(|value| value.len()).max().unwrap_or(frame.len);
        if let Some(coded) = few_values::call(function, &values, len)? {
            return Ok(coded);
        }
        for value in values.iter_mut().filter(|value| value.dictionary().is_some()) {
            *value = Cow::Owned(decode(value)?);
        }
        let mut live: Option<Buffer> = None;
        for value in values.iter().filter(|_| function.strict) {
            match value.len() {
                1 if !value.is_valid(0) => return Column::nulls(&function.output, 1),
                1 => {}
                _ => live = and_validity(live.as_ref(), value.validity())?,
            }
        }
        let columns: Vec<&Column> = values.iter().map(|value| &**value).collect();
        with_nulls((function.kernel)(&Arguments { columns: &columns, len, live: live.as_ref() })?, live.as_ref())
    }

    /// The one input that a node reads, if it is dictionary-coded in this block.
    pub fn coded_input(&self, id: NodeId, frame: &Frame) -> Option<usize> {
        match self.program.nodes[id].reads {
            Reads::One(input) if frame.block[input].dictionary().is_some() => Some(input),
            _ => None,
        }
    }

    /// Computes a function of one dictionary-coded column once for each label, and looks the rows up.
    fn through_labels<'a>(&mut self, id: NodeId, frame: &mut Frame<'a>) -> Result<Option<Column>>
    where
        'p: 'a,
    {
        let Some(input) = self.coded_input(id, frame) else { return Ok(None) };
        let (program, width) = (self.program, frame.block.len());
        // Inputs are the program's first nodes.
        let column = self.value(input, frame)?;
        let results = self.over_labels.entry(id).or_default().get(&column, |dictionary| {
            LabelResults::new(dictionary, &program.nodes[id].dtype, |labels| {
                let block = Batch::new(vec![labels.clone(); width], labels.len());
                Ok(Evaluator::new(program).value(id, &mut Frame::new(&block))?.into_owned())
            })
        })?;
        results.and_then(Option::as_ref).map(|results| results.look_up(&column)).transpose()
    }
}

/// A wide decimal that came in `i64` slots, in the slots of its type. `None` for any other column.
pub fn widened(column: &Column) -> Result<Option<Column>> {
    if column.width() != size_of::<i64>() || column.dtype().physical() != Some(Physical::I128) {
        return Ok(None);
    }
    let wide = Buf::collect(column.values::<i64>().iter().map(|&value| i128::from(value)))?;
    Ok(Some(Column::new(column.dtype().clone(), wide).with_validity(column.validity().cloned())))
}
