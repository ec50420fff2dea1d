//! Variances, covariances and correlation, from sums taken about a point near the mean.

use std::array::from_fn;

use pilaster_compute::simd::vectorized;
use pilaster_data::function::{Accumulator, Argument, Bind, BoundAggregate, Function, Groups};
use pilaster_data::{Buf, Column, DType, Result};

use super::binding::{expect_numbers, lengths, null_below, plain};
use super::frames::slide;

pub const VARIANCE: Function = Function {
    name: "variance",
    sql_names: &["variance", "var_samp"],
    parameters: &["value"],
    summary: "The sample variance.",
    bind: Bind::Aggregate(|arguments| bind("variance", arguments, 2, |it: Spread| it.spread(0) / (it.count - 1.0))),
};

pub const VARIANCE_POP: Function = Function {
    name: "variancePop",
    sql_names: &["var_pop"],
    parameters: &["value"],
    summary: "The population variance.",
    bind: Bind::Aggregate(|arguments| bind("variancePop", arguments, 1, |it: Spread| it.spread(0) / it.count)),
};

pub const STDDEV: Function = Function {
    name: "stddev",
    sql_names: &["stddev", "stddev_samp"],
    parameters: &["value"],
    summary: "The sample standard deviation.",
    bind: Bind::Aggregate(|arguments| {
        bind("stddev", arguments, 2, |it: Spread| (it.spread(0) / (it.count - 1.0)).sqrt())
    }),
};

pub const STDDEV_POP: Function = Function {
    name: "stddevPop",
    sql_names: &["stddev_pop"],
    parameters: &["value"],
    summary: "The population standard deviation.",
    bind: Bind::Aggregate(|arguments| bind("stddevPop", arguments, 1, |it: Spread| (it.spread(0) / it.count).sqrt())),
};

pub const COVAR: Function = Function {
    name: "covar",
    sql_names: &["covar_samp"],
    parameters: &["x", "y"],
    summary: "The sample covariance of the pairs in which neither is null.",
    bind: Bind::Aggregate(|arguments| bind("covar", arguments, 2, |it: Joint| it.central(2) / (it.count - 1.0))),
};

pub const COVAR_POP: Function = Function {
    name: "covarPop",
    sql_names: &["covar_pop"],
    parameters: &["x", "y"],
    summary: "The population covariance of the pairs in which neither is null.",
    bind: Bind::Aggregate(|arguments| bind("covarPop", arguments, 1, |it: Joint| it.central(2) / it.count)),
};

pub const CORR: Function = Function {
    name: "corr",
    sql_names: &["corr"],
    parameters: &["x", "y"],
    summary: "Pearson's correlation, which is NaN if either side is constant.",
    bind: Bind::Aggregate(|arguments| {
        bind("corr", arguments, 1, |it: Joint| match it.spread(0).sqrt() * it.spread(1).sqrt() {
            0.0 => f64::NAN,
            scale => (it.central(2) / scale).clamp(-1.0, 1.0),
        })
    }),
};

/// The variables that each sum of products multiplies.
const FACTORS: [(usize, usize); 3] = [(0, 0), (1, 1), (0, 1)];

/// Sums of `N` variables, and of the first `P` products of [`FACTORS`], all measured from `origin`.
#[derive(Clone, Copy)]
#[repr(C, align(32))]
struct Moments<const N: usize, const P: usize> {
    count: f64,
    origin: [f64; N],
    sums: [f64; N],
    products: [f64; P],
}

type Spread = Moments<1, 1>;
type Joint = Moments<2, 3>;

impl<const N: usize, const P: usize> Moments<N, P> {
    const EMPTY: Self = Moments { count: 0.0, origin: [0.0; N], sums: [0.0; N], products: [0.0; P] };
    const FIELDS: usize = 1 + 2 * N + P;

    #[inline(always)]
    fn add(&mut self, point: [f64; N]) {
        if self.count == 0.0 {
            self.origin = point;
        }
        self.count += 1.0;
        let offsets: [f64; N] = from_fn(|axis| point[axis] - self.origin[axis]);
        self.sums = from_fn(|axis| self.sums[axis] + offsets[axis]);
        self.products = from_fn(|at| self.products[at] + offsets[FACTORS[at].0] * offsets[FACTORS[at].1]);
    }

    /// The moments of at least one row.
    fn of_block(columns: [&[f64]; N]) -> Self {
        const LANES: usize = 8;
        let origin = columns.map(|column| column[0]);
        let chunks = columns.map(|column| column.as_chunks::<LANES>().0);
        let (sums, products) = vectorized(
            #[inline(always)]
            || {
                let (mut sums, mut products) = ([[0.0; LANES]; N], [[0.0; LANES]; P]);
                for index in 0..chunks[0].len() {
                    let chunk = chunks.map(|chunks| &chunks[index]);
                    let mut offsets = [[0.0; LANES]; N];
                    for axis in 0..N {
                        for lane in 0..LANES {
                            offsets[axis][lane] = chunk[axis][lane] - origin[axis];
                            sums[axis][lane] += offsets[axis][lane];
                        }
                    }
                    for (products, (x, y)) in products.iter_mut().zip(FACTORS) {
                        for lane in 0..LANES {
                            products[lane] += offsets[x][lane] * offsets[y][lane];
                        }
                    }
                }
                (sums, products)
            },
        );
        let (done, total) = (chunks[0].len() * LANES, |lanes: [f64; LANES]| lanes.iter().sum());
        let mut moments = Moments { count: done as f64, origin, sums: sums.map(total), products: products.map(total) };
        (done..columns[0].len()).for_each(|row| moments.add(columns.map(|column| column[row])));
        moments
    }

    #[inline(always)]
    fn about(self, origin: [f64; N]) -> Self {
        let step: [f64; N] = from_fn(|axis| self.origin[axis] - origin[axis]);
        let sums: [f64; N] = from_fn(|axis| self.sums[axis] + self.count * step[axis]);
        let products = from_fn(|at| {
            let (x, y) = FACTORS[at];
            self.products[at] + (step[x] * self.sums[y] + step[y] * sums[x])
        });
        Moments { count: self.count, origin, sums, products }
    }

    /// Chan's update: both move to their joint mean. The sums keep what rounding that mean loses.
    #[inline(always)]
    fn merged(self, other: Self) -> Self {
        if self.count == 0.0 || other.count == 0.0 {
            return if self.count == 0.0 { other } else { self };
        }
        let count = self.count + other.count;
        let mean = from_fn(|axis| {
            let apart = other.count * (other.origin[axis] - self.origin[axis]);
            self.origin[axis] + (self.sums[axis] + other.sums[axis] + apart) / count
        });
        let (a, b) = (self.about(mean), other.about(mean));
        let sums = from_fn(|axis| a.sums[axis] + b.sums[axis]);
        Moments { count, origin: mean, sums, products: from_fn(|at| a.products[at] + b.products[at]) }
    }

    /// One sum of products, measured from the mean.
    fn central(&self, at: usize) -> f64 {
        self.products[at] - self.sums[FACTORS[at].0] * (self.sums[FACTORS[at].1] / self.count)
    }

    /// One sum of squares, which rounding must not make negative.
    fn spread(&self, axis: usize) -> f64 {
        self.central(axis).clamp(0.0, f64::INFINITY)
    }

    fn field(&mut self, index: usize) -> &mut f64 {
        match index {
            0 => &mut self.count,
            _ if index <= N => &mut self.origin[index - 1],
            _ if index <= 2 * N => &mut self.sums[index - 1 - N],
            _ => &mut self.products[index - 1 - 2 * N],
        }
    }
}

/// The result is null for fewer than `least` rows.
fn bind<const N: usize, const P: usize>(
    name: &'static str,
    arguments: &[Argument],
    least: i64,
    result: fn(Moments<N, P>) -> f64,
) -> Result<BoundAggregate> {
    expect_numbers(name, arguments)?;
    Ok(plain(
        name,
        vec![DType::F64; N],
        DType::F64,
        vec![DType::F64; Moments::<N, P>::FIELDS],
        move || GroupMoments { moments: Buf::default(), rows: 0, rows_when_centred: 0, least, result },
        move |arguments, frames| {
            let columns: [&[f64]; N] = from_fn(|axis| arguments[axis].values());
            let single = |row: usize| {
                let mut moments = Moments::EMPTY;
                moments.add(columns.map(|column| column[row]));
                moments
            };
            let results = slide(frames, Moments::EMPTY, single, Moments::merged, result)?;
            null_below(least, &lengths(frames)?, Column::new(DType::F64, results))
        },
    ))
}

struct GroupMoments<const N: usize, const P: usize> {
    moments: Buf<Moments<N, P>>,
    rows: usize,
    rows_when_centred: usize,
    least: i64,
    result: fn(Moments<N, P>) -> f64,
}

impl<const N: usize, const P: usize> GroupMoments<N, P> {
    /// A group's first value may be far from the rest, so origins move to the means whenever the rows have doubled.
    fn centre(&mut self) {
        if self.rows > (2 * self.rows_when_centred).max(16 * self.moments.len()) {
            self.rows_when_centred = self.rows;
            for moments in self.moments.iter_mut().filter(|moments| moments.count > 0.0) {
                *moments = moments.about(from_fn(|axis| moments.origin[axis] + moments.sums[axis] / moments.count));
            }
        }
    }
}

impl<const N: usize, const P: usize> Accumulator for GroupMoments<N, P> {
    fn resize(&mut self, groups: usize) -> Result<()> {
        self.moments.resize(groups, Moments::EMPTY)
    }

    fn update(&mut self, groups: Groups, arguments: &[Column]) -> Result<()> {
        let moments = &mut self.moments[..];
        match groups {
            Groups::One { len: 0, .. } => {}
            Groups::One { group, .. } => {
                let block = Moments::of_block(from_fn(|axis| arguments[axis].values()));
                moments[group as usize] = moments[group as usize].merged(block);
            }
            Groups::Each(groups) => {
                let columns: [&[f64]; N] = from_fn(|axis| &arguments[axis].values()[..groups.len()]);
                for (row, &group) in groups.iter().enumerate() {
                    moments[group as usize].add(from_fn(|axis| columns[axis][row]));
                }
                self.rows += groups.len();
                self.centre();
            }
        }
        Ok(())
    }

    fn export(&mut self, groups: &[u32]) -> Result<Vec<Column>> {
        let column = |index| {
            let values = groups.iter().map(|&group| *self.moments[group as usize].field(index));
            Ok(Column::new(DType::F64, Buf::collect(values)?))
        };
        (0..Moments::<N, P>::FIELDS).map(column).collect()
    }

    fn merge(&mut self, groups: &[u32], state: &[Column]) -> Result<()> {
        let fields: Vec<&[f64]> = state.iter().map(Column::values).collect();
        for (row, &group) in groups.iter().enumerate() {
            let mut other = Moments::EMPTY;
            (0..Moments::<N, P>::FIELDS).for_each(|index| *other.field(index) = fields[index][row]);
            self.moments[group as usize] = self.moments[group as usize].merged(other);
        }
        Ok(())
    }

    fn finish(&mut self, groups: &[u32], counts: &[i64]) -> Result<Column> {
        let results = Buf::collect(groups.iter().map(|&group| (self.result)(self.moments[group as usize])))?;
        null_below(self.least, counts, Column::new(DType::F64, results))
    }
}
