//! The patterns that hold a model's SQL to the real tables and columns.

use super::schema::Tables;

const KEYWORDS: &str = "SELECT|DISTINCT|FROM|WHERE|AND|OR|NOT|IS|NULL|LIKE|BETWEEN|GROUP|ORDER|ASC|DESC|LIMIT|OFFSET|CASE|WHEN|\
    THEN|ELSE|END|JOIN|LEFT|INNER|ON|UNION|ALL|EXCEPT|INTERSECT|EXISTS|AS|BY|HAVING|OVER|FILTER|PARTITION|VALUES|REAL|INTEGER|TEXT|\
    TRUE|FALSE|WITH";
const FUNCTIONS: &str = "IN ?|SUM|COUNT|AVG|MIN|MAX|ABS|ROUND|CAST|COALESCE|IFNULL|LOWER|UPPER|TRIM|LENGTH|SUBSTR|INSTR|REPLACE|\
    STRFTIME|DATE|JULIANDAY|YEAR|MONTH|DAY|LAG|LEAD|RANK|ROW_NUMBER|GROUP_CONCAT|CONCAT|RANDOM|FLOOR|MEDIAN";
/// A name that the statement makes up, and later uses.
const ALIAS: &str = r#"[a-z][a-z0-9_]{0,29}|(AS|BY|HAVING) ([A-Za-z_][A-Za-z0-9_]{0,29}|"[^"\n]{1,40}")"#;
const VALUE: &str = r"('[^'\n]{0,200}')+|[0-9]{1,15}";
const SIGN: &str = r"[ (),.*+/<>=!|%-]";
const NEW_NAME: &str = r#"([^\s"';(),.=]{1,40}|"[^"\n]{1,60}")"#;
/// A model that may not end a statement as it is used to goes on writing.
const END: &str = ";?";
const REST_OF_A_THOUGHT: &str = r"[^\n]{0,80}\n";
/// The reply to a change that no statement makes.
pub(super) const IMPOSSIBLE: &str = "NONE";

fn one_of(names: impl Iterator<Item = String>) -> String {
    format!("({})", names.map(|name| regex::escape(&name)).collect::<Vec<_>>().join("|"))
}

/// The parts of a pattern for some tables.
pub(super) struct Grammar {
    table: String,
    column: String,
    /// Any stretch of a statement.
    stretch: String,
}

impl Grammar {
    /// Unless `is_strict`, only the start of a statement is held.
    pub fn new(tables: &Tables, is_strict: bool) -> Self {
        let table =
            one_of(tables.outlines.iter().map(|outline| tables::identifier(&outline.name)).chain(["t".to_owned()]));
        let column = one_of(tables.columns().flat_map(|name| [tables.plain(name), tables::identifier(name)]));
        let word = format!("({KEYWORDS}|{table}|{column}|{VALUE}|{ALIAS})");
        let stretch =
            if is_strict { format!(r"({word}?{SIGN}|({FUNCTIONS})\()*{word}?") } else { "[^;]{1,800}".to_owned() };
        Self { table, column, stretch }
    }

    pub fn query(&self) -> String {
        format!("(SELECT|WITH) {}{END}", self.stretch)
    }

    /// A query for all of a table's rows, or those that meet a few plain conditions.
    pub fn rows(&self) -> String {
        let test = format!("{} ((=|<>|[<>]=?|LIKE) ({VALUE})|IS (NOT )?NULL)", self.column);
        format!(r"SELECT \* FROM t( WHERE {test}( (AND|OR) {test}){{0,3}})?{END}")
    }

    /// With `thinks`, a line first names the kind of change, and the statement must then be of that kind.
    pub fn change(&self, thinks: bool) -> String {
        let Self { table, column, stretch } = self;
        let fill = format!(r"(;\s?UPDATE {table} SET {NEW_NAME} ={stretch})?");
        let kinds = [
            ("Add a row", format!("INSERT INTO {table} {stretch}")),
            ("Add a column", format!("ALTER TABLE {table} ADD COLUMN {NEW_NAME}( [A-Z]{{3,8}})?{fill}")),
            ("Change values", format!("UPDATE {table} SET {stretch}")),
            ("Remove rows", format!("DELETE FROM {table}( WHERE {stretch})?")),
            ("Remove a column", format!("ALTER TABLE {table} DROP COLUMN {column}")),
            ("Rename a column", format!("ALTER TABLE {table} RENAME COLUMN {column} TO {NEW_NAME}")),
            ("Sort the rows", format!("ALTER TABLE {table} ORDER BY {stretch}")),
        ];
        let kind = |(kind, statement): (&str, String)| {
            if thinks { format!("{kind}{REST_OF_A_THOUGHT}{statement}") } else { statement }
        };
        let none = thinks.then(|| ("Something else", IMPOSSIBLE.to_owned()));
        format!("({}){END}", kinds.into_iter().chain(none).map(kind).collect::<Vec<_>>().join("|"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn fits(pattern: impl Fn(&Grammar) -> String, text: &str) -> bool {
        let pattern = pattern(&Grammar::new(&Tables::with_columns("shifts", &["Name", "In", "Paid out"]), true));
        regex::RegexBuilder::new(&format!("^({pattern})$")).size_limit(1 << 28).build().unwrap().is_match(text)
    }

    #[test]
    fn a_query_has_only_real_names() {
        let sum = r#"SELECT SUM(hours("In")) AS Total FROM shifts WHERE Name IN ('O''Neil') ORDER BY Total;"#;
        assert!(fits(Grammar::query, sum));
        for wrong in ["SELECT Paid_in FROM t", "SELECT IN - 1 FROM t", "SELECT Name FROM Receipts"] {
            assert!(!fits(Grammar::query, wrong), "{wrong}");
        }
    }

    #[test]
    fn a_change_is_of_the_kind_that_its_thought_names() {
        let change = |grammar: &Grammar| grammar.change(true);
        assert!(fits(change, "Add a column: Due.\nALTER TABLE t ADD COLUMN Due; UPDATE t SET Due = \"Paid out\" * 2;"));
        assert!(!fits(change, "Remove a column: Name.\nDELETE FROM t;"));
    }
}
