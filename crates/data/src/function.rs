//! The contract between functions and the crates that plan and run them.

use std::fmt;

use crate::{Buffer, Column, DType, Result, Scalar};

/// One function: its spellings, its documentation, and how it binds to argument types.
#[derive(Debug)]
pub struct Function {
    /// Its name as an Expr method and in expression text.
    pub name: &'static str,
    /// Its names in SQL, in lower case.
    pub sql_names: &'static [&'static str],
    /// Parameter names. A trailing `?` marks an optional one, and a leading `...` any number.
    pub parameters: &'static [&'static str],
    /// One sentence for the reference.
    pub summary: &'static str,
    pub bind: Bind,
}

/// Checks argument types and chooses a kernel. The builder has already checked the number of arguments.
#[derive(Debug)]
pub enum Bind {
    Scalar(fn(&[Argument]) -> Result<BoundScalar>),
    Aggregate(fn(&[Argument]) -> Result<BoundAggregate>),
    Window(fn(&[Argument]) -> Result<BoundWindow>),
}

/// What is known of an argument before any row is read.
#[derive(Clone, Copy, Debug)]
pub struct Argument<'a> {
    pub dtype: &'a DType,
    /// Its value, if it is constant.
    pub literal: Option<&'a Scalar>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Comparison {
    Eq,
    Ne,
    Lt,
    Le,
    Gt,
    Ge,
    /// `IS NOT DISTINCT FROM`: equality under which null equals null.
    Same,
}

impl Comparison {
    /// The comparison that holds with the operands exchanged.
    pub fn flipped(self) -> Comparison {
        match self {
            Comparison::Lt => Comparison::Gt,
            Comparison::Le => Comparison::Ge,
            Comparison::Gt => Comparison::Lt,
            Comparison::Ge => Comparison::Le,
            symmetric => symmetric,
        }
    }
}

/// What the optimizer and the operators may know about a function, without asking its name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Other,
    Compare(Comparison),
    Not,
    IsNull,
    IsNotNull,
    /// `isIn(value, list)`, where the list is a literal.
    InList,
    Cast,
}

/// The arguments of one call of a scalar kernel.
pub struct Arguments<'a> {
    /// Each has `len` rows, or one row if it is a constant. None is dictionary-coded.
    pub columns: &'a [&'a Column],
    pub len: usize,
    /// For a strict function, the rows where no argument is null. The others hold junk and must raise no error.
    pub live: Option<&'a Buffer>,
}

/// Gives a column of `len` rows. The caller adds a strict function's nulls.
pub type Kernel = Box<dyn Fn(&Arguments) -> Result<Column> + Send + Sync>;

/// A scalar function bound to its argument types. Equal names, outputs and arguments mean equal results.
pub struct BoundScalar {
    pub name: &'static str,
    /// The types that the builder casts the arguments to.
    pub inputs: Vec<DType>,
    pub output: DType,
    pub kernel: Kernel,
    pub role: Role,
    /// Whether the result is null wherever an argument is.
    pub strict: bool,
    /// Whether some value makes it raise an error.
    pub can_fail: bool,
    /// Whether a row costs about as little as moving it, so that skipping rows gains nothing.
    pub cheap: bool,
    /// Whether the kernel takes decimals of over 18 digits in `i64` slots as well. Any kernel may return such a
    /// column; the expression evaluator widens it for all that do not ask.
    pub takes_narrow_decimals: bool,
}

/// The group of each row of a block.
#[derive(Clone, Copy, Debug)]
pub enum Groups<'a> {
    /// All `len` rows are in one group.
    One {
        group: u32,
        len: usize,
    },
    Each(&'a [u32]),
}

impl Groups<'_> {
    /// Calls `visit(row, group)` for each row.
    #[inline(always)]
    pub fn for_each(self, mut visit: impl FnMut(usize, usize)) {
        match self {
            Groups::One { group, len } => (0..len).for_each(|row| visit(row, group as usize)),
            Groups::Each(groups) => groups.iter().enumerate().for_each(|(row, &group)| visit(row, group as usize)),
        }
    }
}

/// The state of one aggregate for many groups, numbered densely. Threads, split workers and stream windows all
/// combine partial results through `export` and `merge`.
///
/// The operator counts each group's rows and drops the rows that the aggregate skips, so an accumulator does neither.
pub trait Accumulator: Send {
    /// Grows to `groups` groups.
    fn resize(&mut self, groups: usize) -> Result<()>;

    /// Adds rows. Every column has one slot a row, and text may be dictionary-coded.
    fn update(&mut self, groups: Groups, arguments: &[Column]) -> Result<()>;

    /// The state of these groups, one row each, as columns of [`BoundAggregate::state`]. It may be called many times.
    fn export(&mut self, groups: &[u32]) -> Result<Vec<Column>>;

    /// Folds exported row `i` into group `groups[i]`.
    fn merge(&mut self, groups: &[u32], state: &[Column]) -> Result<()>;

    /// The results of these groups, where `groups[i]` has taken `counts[i]` rows. A large result is asked for in
    /// pieces, each group once.
    fn finish(&mut self, groups: &[u32], counts: &[i64]) -> Result<Column>;
}

/// Aggregates each of many runs of rows, in near-linear time if the runs move forward. It gets the columns that
/// [`Accumulator::update`] would, without positions, and without the rows that the aggregate skips.
pub type FrameKernel = Box<dyn Fn(&[Column], &[crate::Span]) -> Result<Column> + Send + Sync>;

/// An aggregate bound to its argument types.
pub struct BoundAggregate {
    pub name: &'static str,
    /// The types that the builder casts the arguments to.
    pub inputs: Vec<DType>,
    /// How many leading arguments the accumulator reads. The rest were constants that binding consumed.
    pub reads: usize,
    pub output: DType,
    pub state: Vec<DType>,
    /// Whether a row with a null argument is left out.
    pub skips_nulls: bool,
    /// Whether input order matters. If so, `update` gets one more column: each row's position, as `i64`.
    pub ordered: bool,
    /// Whether repeated rows leave the result unchanged, as with `min`.
    pub ignores_repeats: bool,
    /// A cheaper aggregate that gives the same result once repeated rows are gone: `count` for `countDistinct`.
    pub once_distinct: Option<&'static str>,
    /// The aggregate that gives the result for all rows from the results for parts of them: `sum` for `count`.
    pub rolls_up_with: Option<&'static str>,
    /// Whether the state is the total of the argument, so that `update` may be given totals of rows in their place:
    /// as `f64` for floats, and otherwise as `i64`.
    pub takes_totals: bool,
    /// Whether the state grows with the rows, as with `median`.
    pub holistic: bool,
    /// Whether `finish` needs true counts, rather than only which of them are zero.
    pub needs_counts: bool,
    /// The result for no rows.
    pub empty: Scalar,
    /// See [`BoundScalar::takes_narrow_decimals`].
    pub takes_narrow_decimals: bool,
    pub create: Box<dyn Fn() -> Box<dyn Accumulator> + Send + Sync>,
    pub over_frames: FrameKernel,
}

/// Whole partitions of a window, one after another, each in its order.
pub struct WindowRows<'a> {
    /// One slot a row.
    pub arguments: &'a [Column],
    /// Where each partition starts, and then the number of rows.
    pub partitions: &'a [u32],
    /// Where each run of rows with equal order keys starts, and then the number of rows. Empty unless needed.
    pub peers: &'a [u32],
    /// The rows whose results are wanted.
    pub wanted: std::ops::Range<usize>,
    /// Each wanted row's frame. Empty unless needed.
    pub frames: &'a [crate::Span],
}

pub type WindowKernel = Box<dyn Fn(&WindowRows) -> Result<Column> + Send + Sync>;

/// How a window function numbers the rows of a partition, which lets a filter on it become a top-k.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ranking {
    RowNumber,
    Rank,
    DenseRank,
}

/// A function that exists only over a window, bound to its argument types.
pub struct BoundWindow {
    pub name: &'static str,
    pub inputs: Vec<DType>,
    pub output: DType,
    pub needs_peers: bool,
    pub needs_frames: bool,
    pub ranking: Option<Ranking>,
    pub kernel: WindowKernel,
}

/// The function registry and type rules, as the plan builder and the optimizer see them.
pub trait Library: Send + Sync {
    fn functions(&self) -> &[&'static Function];

    /// Looks up a [`Function::name`].
    fn function(&self, name: &str) -> Option<&'static Function>;

    /// Looks up one of the [`Function::sql_names`].
    fn sql_function(&self, name: &str) -> Option<&'static Function>;

    /// The conversion between two types. With `null_on_failure`, it is `tryCast`.
    fn cast(&self, from: &DType, to: &DType, null_on_failure: bool) -> Result<BoundScalar>;

    /// The type that all the arguments convert to implicitly. A literal adapts to the others where its value fits.
    fn common_type(&self, arguments: &[Argument]) -> Result<DType>;

    /// Applies a function to constants of its input types.
    fn evaluate(&self, function: &BoundScalar, arguments: &[Scalar]) -> Result<Scalar>;

    /// A value as text, as a cast to string gives it.
    fn format(&self, dtype: &DType, value: &Scalar) -> String;
}

impl fmt::Debug for BoundScalar {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name)
    }
}

impl fmt::Debug for BoundAggregate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name)
    }
}

impl fmt::Debug for BoundWindow {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name)
    }
}
