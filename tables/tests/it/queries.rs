//! What a query gives, and what it is told.

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};

use proptest::prelude::*;
use tables::Error;

use crate::{Rows, catalog, notes, rows, try_query};

const COSTS: &str = "item,town,cost\npen,München,2\nink,MÜNCHEN,about 40\npad,Aix,7\ncap,Aix,\n";

fn failure(sql: &str) -> String {
    try_query(&[("a.csv", COSTS)], sql).unwrap_err().to_string()
}

#[test]
fn money_sums_exactly() {
    let text = format!("n\n{}1000000.10\n-1000000.00\n", "0.10\n".repeat(1000));
    assert_eq!(
        rows(&text, "SELECT sum(n), sum(n) = 100.1, sum(n * 3), 0.3 - 0.1 - 0.2, round(1.005, 2) FROM t"),
        "100.1,1,300.3,0,1.01"
    );
}

#[test]
fn small_and_large_numbers_keep_their_digits() {
    assert_eq!(
        rows("n\n1.5e-12\n0.000000012\n123456789.123456\n", "SELECT n FROM t"),
        "1.5e-12;0.000000012;123456789.123456"
    );
    assert_eq!(rows("n\n1.5e-12\n1.5e-12\n", "SELECT sum(n) FROM t"), "3e-12");
}

#[test]
fn a_cell_that_is_no_number_is_named_and_counts_for_nothing() {
    assert_eq!(rows(COSTS, "SELECT avg(cost), max(cost), count(cost), sum(cost > 5) FROM t"), "4.5,7,2,1");
    assert!(notes(COSTS, "SELECT sum(cost) FROM t").contains("'about 40' in row 3"));
}

#[test]
fn such_a_cell_keeps_its_text_in_a_copy_and_can_be_looked_for() {
    assert_eq!(rows(COSTS, "SELECT item, cost FROM t ORDER BY item LIMIT 1 OFFSET 1"), "ink,about 40");
    assert_eq!(rows(COSTS, "SELECT item FROM t WHERE cost = 'About 40'"), "ink");
}

#[test]
fn a_sum_of_texts_says_what_it_left_out() {
    assert!(notes(COSTS, "SELECT sum(item) FROM t").contains("left out 4 values that are no numbers"));
}

#[test]
fn text_compares_in_any_case() {
    assert_eq!(rows(COSTS, "SELECT count(*) FROM t GROUP BY town"), "2;2");
    assert_eq!(rows(COSTS, "SELECT count(*) FROM t WHERE town = 'münchen' AND town LIKE '%ü%'"), "2");
}

#[test]
fn a_value_that_no_row_has_gets_the_nearest() {
    assert!(
        notes(COSTS, "SELECT * FROM t WHERE town IN ('Aix', 'Munchen')")
            .starts_with("No row has town 'Munchen'. The nearest values are: 'M")
    );
    assert_eq!(notes(COSTS, "SELECT item FROM t WHERE town = 'aix'"), "");
}

#[test]
fn a_comparison_that_cannot_do_what_was_meant_is_pointed_out() {
    let text = "day,month,n\n2026-03-04 10:00,03,1\n";
    for (condition, hint) in [
        ("day > '1.3.2026'", "does not compare as a date"),
        ("day <= '2026-03-04'", "has times too"),
        ("month > 2", "compared as text"),
        ("n = ''", "IS NULL"),
    ] {
        assert!(notes(text, &format!("SELECT * FROM t WHERE {condition}")).contains(hint), "{condition}");
    }
}

#[test]
fn a_dropped_remainder_is_pointed_out() {
    assert!(notes("a,b\n7,2\n", "SELECT a / b FROM t").contains("remainder"));
    assert_eq!(notes("a,b\n8,2\n", "SELECT a / b FROM t"), "");
}

#[test]
fn a_truth_can_be_spelt_in_any_way() {
    assert_eq!(
        rows("a,paid\nx,TRUE\ny,FALSE\n", "SELECT * FROM t WHERE paid AND paid = 'true' AND paid = true"),
        "x,true"
    );
}

#[test]
fn a_result_says_how_many_rows_it_came_from() {
    let (_, outcome) = try_query(&[("a.csv", COSTS)], "SELECT sum(cost) FROM a WHERE town = 'Aix' ORDER BY 1").unwrap();
    assert_eq!(outcome.to_string(), "1 row, from 2 that matched among the 4 rows of a.");
}

#[test]
fn a_missing_column_gets_the_nearest_and_all_the_others() {
    for sql in ["SELECT sum(costs) FROM t", "SELECT sum(\"costs\") FROM t"] {
        assert!(
            failure(sql).ends_with("The nearest is cost. The tables are:\na(item, town, cost)"),
            "{}",
            failure(sql)
        );
    }
}

#[test]
fn nothing_but_one_select_runs() {
    for sql in [
        "DELETE FROM t",
        "ATTACH 'x.db' AS x",
        "VACUUM INTO 'x.db'",
        "PRAGMA temp_store = 1",
        "SELECT 1; SELECT 2",
        "CREATE TABLE x (a)",
    ] {
        assert!(failure(sql).contains("only one SELECT"), "{sql}: {}", failure(sql));
    }
    assert!(failure("SELECT load_extension('x')").contains("not authorized"));
}

#[test]
fn an_endless_query_is_stopped() {
    let asked = AtomicU32::new(0);
    let keep_going = Arc::new(move || asked.fetch_add(1, Ordering::Relaxed) < 100);
    let endless = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT count(*) FROM n";
    assert!(matches!(
        catalog(&[("a.csv", COSTS)]).query(endless, keep_going, &mut Rows::default()),
        Err(Error::Cancelled)
    ));
}

#[test]
fn a_query_that_takes_all_memory_is_stopped() {
    let greedy = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT zeroblob(2000000) || i FROM n ORDER BY i DESC";
    assert!(matches!(try_query(&[("a.csv", COSTS)], greedy), Err(Error::Memory(_))));
}

#[test]
fn the_description_has_types_ranges_and_few_values() {
    let described = catalog(&[("my costs.csv", "Unit Price,kind\n€2.50,a\n€4.00,b\n,a\n")]).describe(1000);
    let start = "Table my_costs (also t): 3 rows, from my costs.csv\n- \"Unit Price\": number, in €, NULL in 1 rows, from 2.5 to 4\n- kind: text, one of 'a', 'b'\n";
    assert!(described.starts_with(start), "{described}");
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), failure_persistence: None, cases: 60, ..Default::default() })]

    /// A unary plus keeps SQLite from using a table's own order and index.
    #[test]
    fn sorting_and_joining_agree_with_sqlites_own(cells in prop::collection::vec(("[aAbé]|07|7|", "[1-9]|2\\.5|"), 1..25)) {
        let text: String = ["k,n,z\n".to_owned()].into_iter().chain(cells.iter().map(|(key, number)| format!("{key},{number},z\n"))).collect();
        for (own, plain) in [
            ("SELECT lower(k), count(*), sum(n) FROM t GROUP BY k", "SELECT lower(k), count(*), sum(n) FROM t GROUP BY +k"),
            ("SELECT n FROM t ORDER BY n", "SELECT n FROM t ORDER BY +n"),
            ("SELECT count(*) FROM t a JOIN t b ON a.k = b.k", "SELECT count(*) FROM t a JOIN t b ON (a.k = b.k) IS 1"),
            ("SELECT count(*) FROM t a JOIN t b ON a.k = b.n", "SELECT count(*) FROM t a JOIN t b ON (a.k = b.n) IS 1"),
        ] {
            prop_assert_eq!(rows(&text, own), rows(&text, plain), "{}", own);
        }
    }
}

#[test]
fn partial_results_give_what_the_rows_do() {
    let row = |n: u32| {
        let amount = if n.is_multiple_of(7) { String::new() } else { format!("{}.{:02}", n % 53, n * 31 % 100) };
        format!("{},2026-{:02}-14,{},{amount}\n", ["Pen", "pen", "ink", ""][n as usize % 4], n % 12 + 1, n % 5)
    };
    let text = format!("item,day,units,amount\n{}", (0..4000).map(row).collect::<String>());
    for sql in [
        "SELECT lower(item), sum(amount), avg(amount), count(*), count(amount), min(amount), max(units) FROM t GROUP BY item",
        "SELECT month(day) AS m, total(amount) AS amount FROM t WHERE item = 'pen' GROUP BY m HAVING count(1) > 5 ORDER BY amount DESC",
        "SELECT count(*), sum(units), max(amount) FROM t WHERE item = 'none'",
        "SELECT units, sum(units) / count(*) FROM t GROUP BY 1",
    ] {
        // With another name for the table, SQLite is given each row.
        let [(quick, outcome), (slow, wanted)] = [sql.to_owned(), sql.replace("FROM t", "FROM t u")]
            .map(|sql| try_query(&[("a.csv", &text)], &sql).unwrap());
        assert_eq!((quick, outcome.to_string(), outcome.notes), (slow, wanted.to_string(), wanted.notes), "{sql}");
    }
}

#[test]
fn arithmetic_on_text_or_dates_is_refused_with_the_way_to_do_it() {
    let text = "time,rate,due,paid\n1:30,100,2026-01-05,2026-02-20\n2:45,100,2026-01-06,2026-01-07\n";
    for (sql, advice) in [
        ("SELECT sum(time * rate) FROM t", "hours(time)"),
        ("SELECT sum(CAST(t.time AS REAL)) FROM t", "number(time)"),
        ("SELECT max(paid) - min(due) FROM t", "julianday"),
        ("SELECT * FROM t WHERE CAST(due AS DATE) > '2026-01-05'", "no cast"),
    ] {
        assert!(try_query(&[("a.csv", text)], sql).unwrap_err().to_string().contains(advice), "{sql}");
    }
    assert_eq!(rows(text, "SELECT sum(hours(time) * rate), max(julianday(paid) - julianday(due)) FROM t"), "425,46");
}

#[test]
fn a_part_of_a_date_equals_a_number_and_its_text() {
    let text = "day,n\n2026-01-05,1\n2026-02-05,2\n";
    for test in ["month(day) = '01'", "strftime('%m', day) = 1", "strftime('%m', day) IN ('01')", "month(day) < '2'"] {
        assert_eq!(rows(text, &format!("SELECT n FROM t WHERE {test}")), "1", "{test}");
    }
}
