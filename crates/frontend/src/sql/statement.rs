//! Parses a script into statements.

use std::sync::Arc;

use pilaster_data::{MAX_DEPTH, Result, bail};
use sqlparser::ast::helpers::stmt_create_table::CreateTableBuilder;
use sqlparser::ast::{self, Statement as Parsed};
use sqlparser::keywords::Keyword;
use sqlparser::parser::{Parser, ParserError};
use sqlparser::tokenizer::{Token, TokenWithSpan};

use super::change::{Change, ColumnSpec};
use super::dialect::Syntax;
use super::files::{FileOptions, set_option};
use super::pgq;
use super::planner::{Environment, Planner, Query, plain_name, refuse, unsupported};
use super::tokens::{locate, syntax_error, tokenize};
use crate::Params;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum IfExists {
    Fail,
    Replace,
    Keep,
}

#[derive(Debug)]
pub enum Statement {
    Query(Query),
    CreateTable { name: String, columns: Columns, existing: IfExists },
    CreateTableAs { name: String, query: Query, existing: IfExists },
    CreateView { name: String, query: Arc<Query>, existing: IfExists },
    Drop { names: Vec<String>, views: bool, if_exists: bool },
    CreateGraph { name: String, graph: Arc<pgq::Graph>, existing: IfExists },
    DropGraph { name: String, if_exists: bool },
    Change(Box<Change>),
    Describe(Query),
    Summarize(Query),
    ShowTables,
    Explain { query: Query, analyze: bool },
    Copy(Box<Copy>),
}

/// The columns of a CREATE TABLE.
#[derive(Debug)]
pub struct Columns {
    text: Arc<str>,
    definitions: Vec<ast::ColumnDef>,
}

impl Columns {
    pub fn bind(&self, environment: Environment) -> Result<Vec<ColumnSpec>> {
        let planner = Planner::new(environment, &self.text);
        self.definitions.iter().map(|definition| planner.column_spec(definition)).collect()
    }
}

/// `COPY … TO`.
#[derive(Debug)]
pub struct Copy {
    pub query: Query,
    path: ast::Expr,
    options: Vec<(String, Option<ast::Expr>)>,
}

impl Copy {
    /// The path, the format's name if one is given, and the other options.
    pub fn destination(&self, environment: Environment) -> Result<(String, Option<String>, FileOptions)> {
        let planner = Planner::new(environment, &self.query.text);
        let mut options = FileOptions::new();
        for (name, value) in &self.options {
            set_option(&mut options, name, value.as_ref().map_or(Ok(true.into()), |value| planner.option(value))?)?;
        }
        let format = options.remove("format").map(|name| name.as_str().unwrap_or_default().to_lowercase());
        let serde_json::Value::String(path) = planner.option(&self.path)? else {
            bail!(Type, "COPY takes a path as text")
        };
        Ok((path, format, options))
    }
}

#[derive(Debug)]
pub struct Script {
    pub statements: Vec<Statement>,
    /// Every word of the text, and so every table that it can name.
    pub words: Vec<String>,
    positional: usize,
}

impl Script {
    pub fn parse(text: &str) -> Result<Script> {
        let text: Arc<str> = text.into();
        let (tokens, positional) = tokenize(&text)?;
        let mut reader = Reader { parser: parser(pgq::lift(tokens, &text)?), text };
        let mut statements = Vec::new();
        loop {
            while reader.parser.consume_token(&Token::SemiColon) {}
            let start = reader.parser.peek_token_ref().span.start;
            if reader.parser.peek_token_ref().token == Token::EOF {
                break;
            }
            statements.push(reader.statement().map_err(|error| locate(error, &reader.text, start))?);
            if !matches!(reader.parser.peek_token_ref().token, Token::SemiColon | Token::EOF) {
                reader.read(|parser| parser.expected::<()>("the end of the statement", parser.peek_token()))?;
            }
        }
        let word = |token: TokenWithSpan| if let Token::Word(word) = token.token { Some(word.value) } else { None };
        Ok(Script { statements, words: reader.parser.into_tokens().into_iter().filter_map(word).collect(), positional })
    }

    /// A value that no parameter takes is a mistake, such as a `?` inside quotes.
    pub fn check_params(&self, params: &Params) -> Result<()> {
        if params.positional.len() > self.positional {
            bail!(
                BadInput,
                "{} parameter values are given, but the SQL takes {}",
                params.positional.len(),
                self.positional
            );
        }
        Ok(())
    }
}

pub(super) fn parser(tokens: Vec<TokenWithSpan>) -> Parser<'static> {
    Parser::new(&Syntax).with_recursion_limit(3 * MAX_DEPTH).with_tokens_with_locations(tokens)
}

pub(super) fn if_exists(or_replace: bool, if_not_exists: bool) -> Result<IfExists> {
    match (or_replace, if_not_exists) {
        (true, true) => bail!(Syntax, "OR REPLACE and IF NOT EXISTS contradict each other"),
        (true, false) => Ok(IfExists::Replace),
        (false, true) => Ok(IfExists::Keep),
        (false, false) => Ok(IfExists::Fail),
    }
}

struct Reader {
    parser: Parser<'static>,
    text: Arc<str>,
}

impl Reader {
    fn read<T>(&mut self, parse: impl FnOnce(&mut Parser<'static>) -> Result<T, ParserError>) -> Result<T> {
        parse(&mut self.parser).map_err(|error| syntax_error(&self.text, error))
    }

    fn query(&self, tree: Box<ast::Query>) -> Query {
        Query { text: self.text.clone(), tree, columns: Vec::new() }
    }

    fn accept(&mut self, word: &str) -> bool {
        let found =
            matches!(&self.parser.peek_token_ref().token, Token::Word(next) if next.value.eq_ignore_ascii_case(word));
        if found {
            self.parser.advance_token();
        }
        found
    }

    /// The statements that DuckDB spells in its own way are read here, and the others by the parser.
    fn statement(&mut self) -> Result<Statement> {
        if self.accept("describe") || self.accept("desc") {
            self.accept("table");
            Ok(Statement::Describe(self.table_or_query()?))
        } else if self.accept("summarize") {
            Ok(Statement::Summarize(self.table_or_query()?))
        } else if self.accept("copy") {
            self.copy()
        } else if let Some(statement) = pgq::statement(&mut self.parser, &self.text)? {
            Ok(statement)
        } else {
            let parsed = self.read(Parser::parse_statement)?;
            self.convert(parsed)
        }
    }

    /// A lone name or path stands for `FROM` it.
    fn table_or_query(&mut self) -> Result<Query> {
        let is_query = match &self.parser.peek_token_ref().token {
            Token::Word(word) => {
                matches!(word.keyword, Keyword::SELECT | Keyword::FROM | Keyword::WITH | Keyword::VALUES)
            }
            token => *token == Token::LParen,
        };
        if !is_query {
            let tokens = vec![TokenWithSpan::wrap(Token::make_keyword("FROM")), self.parser.next_token()];
            return Ok(self.query(parser(tokens).parse_query().map_err(|error| syntax_error(&self.text, error))?));
        }
        self.read(Parser::parse_query).map(|tree| self.query(tree))
    }

    fn copy(&mut self) -> Result<Statement> {
        let query = if self.parser.consume_token(&Token::LParen) {
            let query = self.table_or_query()?;
            self.read(|parser| parser.expect_token(&Token::RParen))?;
            query
        } else {
            self.table_or_query()?
        };
        refuse(&[(self.accept("from"), "COPY FROM, in the place of INSERT INTO … SELECT * FROM 'file',")])?;
        self.read(|parser| parser.expect_keyword(Keyword::TO))?;
        let path = self.read(|parser| parser.parse_value().map(ast::Expr::Value))?;
        self.accept("with");
        let option = |parser: &mut Parser| {
            let name = parser.parse_identifier()?.value;
            let is_flag = matches!(parser.peek_token_ref().token, Token::Comma | Token::RParen);
            Ok((name, if is_flag { None } else { Some(parser.parse_expr()?) }))
        };
        let mut options = Vec::new();
        if self.parser.consume_token(&Token::LParen) {
            options = self.read(|parser| parser.parse_comma_separated(option))?;
            self.read(|parser| parser.expect_token(&Token::RParen))?;
        }
        Ok(Statement::Copy(Box::new(Copy { query, path, options })))
    }

    fn convert(&self, parsed: Parsed) -> Result<Statement> {
        let text = self.text.clone();
        Ok(match parsed {
            Parsed::Query(tree) => Statement::Query(self.query(tree)),
            Parsed::Insert(insert) => Statement::Change(Box::new(Change::insert(text, insert)?)),
            Parsed::Update(update) => Statement::Change(Box::new(Change::update(text, update)?)),
            Parsed::Delete(delete) => Statement::Change(Box::new(Change::delete(text, delete)?)),
            Parsed::CreateTable(create) => self.create_table(create)?,
            Parsed::CreateView(create) => self.create_view(create)?,
            Parsed::Drop {
                object_type: kind @ (ast::ObjectType::Table | ast::ObjectType::View),
                if_exists,
                names,
                cascade: false,
                restrict: false,
                purge: false,
                temporary: _,
                table: None,
            } => {
                let names = names.iter().map(|name| Ok(plain_name(name)?.value.clone())).collect::<Result<_>>()?;
                Statement::Drop { names, views: kind == ast::ObjectType::View, if_exists }
            }
            Parsed::ShowTables { .. } if parsed.to_string() == "SHOW TABLES" => Statement::ShowTables,
            Parsed::Explain {
                describe_alias: _,
                analyze,
                verbose: false,
                query_plan: false,
                estimate: false,
                statement,
                format: None,
                options: None,
            } => match *statement {
                Parsed::Query(tree) => Statement::Explain { query: self.query(tree), analyze },
                _ => return Err(unsupported("EXPLAIN of anything but a query")),
            },
            other => return Err(unsupported(other)),
        })
    }

    fn create_table(&self, mut create: ast::CreateTable) -> Result<Statement> {
        let name = plain_name(&create.name)?.value.clone();
        let existing = if_exists(std::mem::take(&mut create.or_replace), std::mem::take(&mut create.if_not_exists))?;
        let (definitions, query) = (std::mem::take(&mut create.columns), create.query.take());
        // Every table is temporary. Any other clause that is left makes the statement differ from a bare one.
        create.temporary = false;
        refuse(&[
            (!create.constraints.is_empty(), "a table constraint"),
            (create != CreateTableBuilder::new(create.name.clone()).build(), "this clause of CREATE TABLE"),
            (query.is_some() && !definitions.is_empty(), "CREATE TABLE with both columns and a query"),
        ])?;
        Ok(match query {
            Some(tree) => Statement::CreateTableAs { name, query: self.query(tree), existing },
            None if definitions.is_empty() => bail!(Syntax, "CREATE TABLE needs columns, or AS and a query"),
            None => {
                Statement::CreateTable { name, columns: Columns { text: self.text.clone(), definitions }, existing }
            }
        })
    }

    fn create_view(&self, create: ast::CreateView) -> Result<Statement> {
        let ast::CreateView {
            or_alter: false,
            or_replace,
            materialized: false,
            secure: false,
            name,
            name_before_not_exists: _,
            columns,
            query,
            options: ast::CreateTableOptions::None,
            cluster_by,
            comment: None,
            with_no_schema_binding: false,
            if_not_exists,
            temporary: _,
            copy_grants: false,
            to: None,
            params: None,
        } = create
        else {
            return Err(unsupported("this kind of view"));
        };
        let decorated = columns.iter().any(|column| column.data_type.is_some() || column.options.is_some());
        refuse(&[(decorated || !cluster_by.is_empty(), "this clause of CREATE VIEW")])?;
        let columns = columns.iter().map(|column| column.name.value.as_str().into()).collect();
        let query = Arc::new(Query { columns, ..self.query(query) });
        Ok(Statement::CreateView {
            name: plain_name(&name)?.value.clone(),
            query,
            existing: if_exists(or_replace, if_not_exists)?,
        })
    }
}
