//! Regular expressions, which run in time linear in the text.

use std::ops::Range;

use parking_lot::Mutex;
use pilaster_data::function::{Argument, Arguments, BoundScalar};
use pilaster_data::memory::check_cancelled;
use pilaster_data::{Column, DType, Result, bail, error};
use regex_automata::Input;
use regex_automata::meta::{Cache, Regex};
use regex_automata::util::captures::Captures;
use regex_automata::util::syntax;

use super::slice::list_parts;
use super::{TEXTS, byte_offset};
use crate::binding::{Properties, accept, bound, constant_text, functions, integer_literal, signature, text_literal};
use crate::cast::shortened;
use crate::kernel::{Texts, as_str, check_if_long, rows, slice_text, texts};
use crate::scalar::nested::list_of;
use crate::text_kernel::{append, build_text};

functions! {
    "regexMatch" ("text", "pattern", "flags?") ["regexp_matches"]
        "Whether a regular expression matches in the text. Flags: `i` ignores case, `s` lets `.` match a line break."
        => |a| is_match(a, false);
    "regexFullMatch" ("text", "pattern", "flags?") ["regexp_full_match"]
        "Whether a regular expression matches the whole text." => |a| is_match(a, true);
    "regexExtract" ("text", "pattern", "group?", "flags?") ["regexp_extract"]
        "The first match, or one numbered group of it, or else empty text." => extract;
    "regexExtractAll" ("text", "pattern", "group?", "flags?") ["regexp_extract_all"]
        "A list of all matches, or of one numbered group of each." => extract_all;
    "regexReplace" ("text", "pattern", "replacement", "flags?") ["regexp_replace"]
        "Replaces the first match, or all of them with the flag `g`. In the replacement, `\\1` is group 1." => replace;
    "regexSplit" ("text", "pattern", "flags?") ["regexp_split_to_array", "string_split_regex", "str_split_regex"]
        "A list of the parts between matches." => split;
}

#[derive(Clone, Copy, Default)]
struct Options {
    ignore_case: bool,
    dot_matches_line_break: bool,
    literal: bool,
    global: bool,
    whole: bool,
    /// The highest group that is read.
    group: usize,
}

impl Options {
    fn parse(flags: Option<&Argument>) -> Result<Options> {
        let mut options = Options::default();
        for flag in flags.map_or(Ok(""), |flags| constant_text(flags, "flags"))?.chars() {
            match flag {
                'i' | 'c' => options.ignore_case = flag == 'i',
                's' | 'm' | 'n' | 'p' => options.dot_matches_line_break = flag == 's',
                'l' => options.literal = true,
                'g' => options.global = true,
                ' ' => {}
                _ => bail!(BadInput, "unknown flag \"{flag}\"; the flags are c, i, l, m, n, p, s and g"),
            }
        }
        Ok(options)
    }

    fn compile(self, source: &str) -> Result<Regex> {
        let build = |pattern: &str| {
            let syntax = syntax::Config::new().case_insensitive(self.ignore_case);
            let syntax = syntax.dot_matches_new_line(self.dot_matches_line_break);
            Regex::builder().syntax(syntax).build(pattern).map_err(|cause| {
                let cause = cause.syntax_error().map_or_else(|| "it is too large".to_owned(), ToString::to_string);
                let cause = cause.lines().last().unwrap_or_default().trim_start_matches("error: ");
                error!(BadInput, "\"{}\" is not a valid regular expression: {cause}", shortened(source))
            })
        };
        let pattern = if self.literal { regex::escape(source) } else { from_sql_dialect(source) };
        let regex = build(&pattern)?;
        if self.group >= regex.captures_len() {
            bail!(BadInput, "\"{}\" has no group {}", shortened(source), self.group);
        }
        if self.whole { build(&format!(r"\A(?:{pattern})\z")) } else { Ok(regex) }
    }
}

/// Rewrites the dialect of other SQL engines for the regex crate. There `\d`, `\w`, `\s` and `\b` mean ASCII, and a
/// class has no nesting or set operators.
fn from_sql_dialect(source: &str) -> String {
    let (mut pattern, mut rest, mut class_start) = (String::new(), source, None);
    while let Some(character) = rest.chars().next() {
        let escaped = rest.strip_prefix('\\').and_then(|after| after.chars().next());
        let mut used = character.len_utf8() + escaped.map_or(0, char::len_utf8);
        match (character, escaped, class_start) {
            (_, Some('d'), _) => pattern += "[0-9]",
            (_, Some('D'), _) => pattern += "[^0-9]",
            (_, Some('w'), _) => pattern += "[0-9A-Za-z_]",
            (_, Some('W'), _) => pattern += "[^0-9A-Za-z_]",
            (_, Some('s'), _) => pattern += r"[\t\n\f\r ]",
            (_, Some('S'), _) => pattern += r"[^\t\n\f\r ]",
            (_, Some('b'), None) => pattern += r"(?-u:\b)",
            (_, Some('B'), None) => pattern += r"(?-u:\B)",
            (_, Some(plain @ ('<' | '>')), _) => pattern.push(plain),
            (_, Some('Q'), None) => {
                let (quoted, after) = rest[2..].split_once(r"\E").unwrap_or((&rest[2..], ""));
                pattern += &regex::escape(quoted);
                used = rest.len() - after.len();
            }
            ('[', _, None) => {
                used += usize::from(rest.starts_with("[^"));
                pattern += &rest[..used];
                class_start = Some(pattern.len());
            }
            ('[', _, Some(_))
                if rest.starts_with("[:")
                    && let Some(end) = rest.find(":]") =>
            {
                used = end + 2;
                pattern += &rest[..used];
            }
            (']', _, Some(start)) if pattern.len() > start => {
                pattern.push(']');
                class_start = None;
            }
            ('[' | ']' | '&' | '~', _, Some(_)) => pattern.extend(['\\', character]),
            ('-', _, Some(_)) if pattern.ends_with('-') => pattern += r"\-",
            _ => pattern += &rest[..used],
        }
        rest = &rest[used..];
    }
    pattern
}

/// A regular expression with the memory that one thread searches in.
struct Searcher {
    regex: Regex,
    cache: Cache,
    groups: Captures,
}

impl Searcher {
    fn new(regex: Regex) -> Searcher {
        Searcher { cache: regex.create_cache(), groups: regex.create_captures(), regex }
    }
}

/// The regular expression of each row of a block.
struct Matcher<'a> {
    options: Options,
    /// `None` for a constant.
    patterns: Option<Texts<'a>>,
    last_pattern: &'a [u8],
    searcher: Option<Searcher>,
}

impl Matcher<'_> {
    #[inline]
    fn searcher(&mut self, row: usize) -> Result<&mut Searcher> {
        if let Some(pattern) = self.patterns.map(|patterns| patterns.at(row))
            && (self.searcher.is_none() || self.last_pattern != pattern)
        {
            check_cancelled()?;
            (self.last_pattern, self.searcher) = (pattern, Some(Searcher::new(self.options.compile(as_str(pattern))?)));
        }
        Ok(self.searcher.as_mut().expect("the pattern is compiled"))
    }

    /// Gives `visit` each match's range and groups, or only the first's.
    fn each_match(
        &mut self,
        row: usize,
        text: &[u8],
        all: bool,
        mut visit: impl FnMut(Range<usize>, &Captures) -> Result<()>,
    ) -> Result<()> {
        let needs_groups = self.options.group > 0;
        let (Searcher { regex, cache, groups }, mut from) = (self.searcher(row)?, 0);
        while from <= text.len() {
            check_if_long(text)?;
            let input = Input::new(text).range(from..);
            let found = if needs_groups {
                regex.search_captures_with(cache, &input, groups);
                groups.get_match()
            } else {
                regex.search_with(cache, &input)
            };
            let Some(found) = found else { break };
            visit(found.range(), groups)?;
            from = found.end() + if found.is_empty() { byte_offset(&text[found.end()..], 1).max(1) } else { 0 };
            if !all {
                break;
            }
        }
        Ok(())
    }
}

fn group(index: usize, whole: &Range<usize>, groups: &Captures) -> Option<Range<usize>> {
    if index == 0 { Some(whole.clone()) } else { groups.get_group(index).map(|span| span.range()) }
}

fn bind(
    arguments: &[Argument],
    inputs: Vec<DType>,
    output: DType,
    options: Options,
    kernel: impl Fn(&Arguments, &mut Matcher) -> Result<Column> + Send + Sync + 'static,
) -> Result<BoundScalar> {
    let constant = text_literal(&arguments[1]).map(|pattern| options.compile(pattern)).transpose()?;
    let can_fail = constant.is_none();
    let idle = Mutex::new(Vec::new());
    bound(inputs, output, move |call| {
        let spare = idle.lock().pop();
        let searcher = spare.or_else(|| constant.clone().map(Searcher::new));
        let patterns = constant.is_none().then(|| texts(call, 1));
        let mut matcher = Matcher { options, patterns, last_pattern: b"", searcher };
        let result = kernel(call, &mut matcher);
        idle.lock().extend(matcher.searcher.filter(|_| constant.is_some()));
        result
    })
    .fails_if(can_fail)
}

fn is_match(arguments: &[Argument], whole: bool) -> Result<BoundScalar> {
    let options = Options { whole, ..Options::parse(arguments.get(2))? };
    bind(arguments, signature(arguments, TEXTS)?, DType::Bool, options, |call, matcher| {
        let text = texts(call, 0);
        rows(call, &DType::Bool, |row| {
            check_if_long(text.at(row))?;
            let Searcher { regex, cache, .. } = matcher.searcher(row)?;
            Ok(u8::from(regex.search_half_with(cache, &Input::new(text.at(row)).earliest(true)).is_some()))
        })
    })
}

fn with_group(arguments: &[Argument]) -> Result<(Vec<DType>, Options)> {
    let inputs = signature(arguments, &[DType::String, DType::String, DType::I64, DType::String])?;
    let Some(group @ 0..) = arguments.get(2).map_or(Some(0), integer_literal) else {
        bail!(Type, "the group must be a constant number, from 0");
    };
    Ok((inputs, Options { group: group as usize, ..Options::parse(arguments.get(3))? }))
}

fn extract(arguments: &[Argument]) -> Result<BoundScalar> {
    let (inputs, options) = with_group(arguments)?;
    bind(arguments, inputs, DType::String, options, move |call, matcher| {
        slice_text(call, |row, text| {
            let mut part = None;
            matcher.each_match(row, text, false, |whole, groups| {
                part = group(options.group, &whole, groups);
                Ok(())
            })?;
            Ok(part.unwrap_or(0..0))
        })
    })
}

fn extract_all(arguments: &[Argument]) -> Result<BoundScalar> {
    let (inputs, options) = with_group(arguments)?;
    bind(arguments, inputs, list_of(DType::String), options, move |call, matcher| {
        list_parts(call, |row, text, add| {
            matcher.each_match(row, text, true, |whole, groups| add(group(options.group, &whole, groups)))
        })
    })
}

fn split(arguments: &[Argument]) -> Result<BoundScalar> {
    let options = Options::parse(arguments.get(2))?;
    bind(arguments, signature(arguments, TEXTS)?, list_of(DType::String), options, |call, matcher| {
        list_parts(call, |row, text, add| {
            let mut start = 0;
            matcher.each_match(row, text, true, |separator, _| {
                if separator.is_empty() && (separator.start == start || separator.start == text.len()) {
                    return Ok(());
                }
                add(Some(std::mem::replace(&mut start, separator.end)..separator.start))
            })?;
            add(Some(start..text.len()))
        })
    })
}

/// A replacement as runs of plain text, each followed perhaps by a group.
fn template(mut rest: &[u8]) -> impl Iterator<Item = (&[u8], Option<usize>)> {
    std::iter::from_fn(move || {
        let text = Some(rest).filter(|text| !text.is_empty())?;
        let at = text.iter().position(|&byte| byte == b'\\').unwrap_or(text.len());
        let (plain, group, used) = match text.get(at + 1) {
            Some(digit @ b'0'..=b'9') => (at, Some(usize::from(digit - b'0')), at + 2),
            Some(b'\\') => (at + 1, None, at + 2),
            _ => (text.len().min(at + 1), None, text.len().min(at + 1)),
        };
        rest = &text[used..];
        Some((&text[..plain], group))
    })
}

fn replace(arguments: &[Argument]) -> Result<BoundScalar> {
    accept(&arguments[2], &DType::String)?;
    let highest_group = |replacement: &[u8]| template(replacement).filter_map(|(_, group)| group).max().unwrap_or(0);
    let constant = text_literal(&arguments[2]).map(|replacement| highest_group(replacement.as_bytes()));
    let options = Options { group: constant.unwrap_or(0), ..Options::parse(arguments.get(3))? };
    bind(arguments, signature(arguments, TEXTS)?, DType::String, options, move |call, matcher| {
        let (text, replacement) = (texts(call, 0), texts(call, 2));
        build_text(call, |row, out| {
            let (text, mut done) = (text.at(row), None);
            matcher.options.group = constant.unwrap_or_else(|| highest_group(replacement.at(row)));
            matcher.each_match(row, text, options.global, |whole, groups| {
                if whole.is_empty() && done == Some(whole.start) {
                    return Ok(());
                }
                append(out, &text[done.replace(whole.end).unwrap_or(0)..whole.start])?;
                template(replacement.at(row)).try_for_each(|(plain, index)| {
                    append(out, plain)?;
                    append(out, &text[index.and_then(|index| group(index, &whole, groups)).unwrap_or(0..0)])
                })
            })?;
            append(out, &text[done.unwrap_or(0)..])
        })
    })
    .with(|function| function.can_fail |= constant.is_none())
}
