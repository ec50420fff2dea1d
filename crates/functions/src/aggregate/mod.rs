//! Aggregate functions. Each has an accumulator for groups and a kernel for window frames, which share its arithmetic.

mod bags;
mod binding;
mod bitmap;
mod choice;
mod collect;
mod count;
mod distinct;
mod ends;
mod exact_sum;
mod extreme;
mod fold;
mod frames;
mod hyperloglog;
mod interval_sum;
mod mode;
mod moments;
mod pairs;
mod quantile;
mod selection;
mod sum;

use pilaster_data::function::Function;

pub static FUNCTIONS: &[Function] = &[
    count::COUNT,
    sum::COUNT_IF,
    distinct::COUNT_DISTINCT,
    hyperloglog::APPROX_DISTINCT,
    sum::SUM,
    sum::MEAN,
    sum::PROD,
    extreme::MIN,
    extreme::MAX,
    extreme::ANY,
    extreme::ALL,
    choice::FIRST,
    choice::LAST,
    choice::ANY_VALUE,
    choice::ARG_MIN,
    choice::ARG_MAX,
    quantile::MEDIAN,
    quantile::QUANTILE,
    quantile::QUANTILE_DISC,
    mode::MODE,
    moments::STDDEV,
    moments::STDDEV_POP,
    moments::VARIANCE,
    moments::VARIANCE_POP,
    moments::CORR,
    moments::COVAR,
    moments::COVAR_POP,
    collect::STRING_AGG,
    collect::LIST,
];
