//! Files as people save them.

use crate::{notes, rows, try_query};

const SUMMARY: &str = "SELECT count(*), sum(amount), max(day), min(item) FROM t";

#[test]
fn each_saved_form_reads_as_the_clean_one() {
    for text in [
        "day,item,amount\n2026-03-01,pen,1234.56\n2026-03-14,ink,-40\n2026-03-31,pad,5\n",
        "Costs, March\r\n\r\nDay;Item;Amount\r\n01.03.2026;pen;1.234,56 €\r\n\r\n14.03.2026;ink;-40,00 €\r\n31.03.2026;pad;5,00 €\r\n",
        "Account:\t4711\nPeriod:\tMarch\n\nday\titem\tamount\n3/1/26\tpen\t$1,234.56\n3/14/26\tink\t($40.00)\n3/31/26\tpad\t$5.00",
        "\"day\", \"item\", \"amount\",\n1 March 2026, pen ,\"1,234.56\",\n14 March 2026,ink,-40,\n31 March 2026,pad,5,\n,,,\n",
        "day,item,amount\n2026-03-01,pen,1234.56\n2026-03-14,ink,-40\n2026-03-31,pad,5\n,,1199.56\nPrinted on Monday\n",
        "day,item,amount\n2026-03-01,pen,1234.56\n2026-03-14,ink,-40\nSubtotal,,1194.56\nday,item,amount\n2026-03-31,pad,5\nTotal,,1199.56\n",
        "# exported, by hand, today\n,day,item,amount\n,2026-03-01,pen,1234.56\n,2026-03-14,ink,-40\n,2026-03-31,pad,5\n",
        "day,item,amount\n,,EUR\n2026-03-01,pen,１２３４．５６\n2026-03-14,ink,-40\n２０２６-03-31,pad,5\n",
        "sep=|\rday|item|amount\r2026/03/01|pen|1234.56\r2026/03/14|ink|−40\r2026/03/31|pad|5\r",
    ] {
        assert_eq!(rows(text, SUMMARY), "3,1199.56,2026-03-31,ink", "{text}");
    }
}

#[test]
fn json_arrays_lines_and_wrapped_arrays_are_tables() {
    let items =
        [r#"{"n": 2, "who": {"name": "Ann"}, "ok": true}"#, r#"{"ok": false, "n": "3.5", "who": {"name": "Bo"}}"#];
    for (file, text) in [
        ("a.json", format!("[{}]", items.join(","))),
        ("a.jsonl", items.join("\n")),
        ("a.json", format!("// é\n[{}, /* end */ ]", items.join(","))),
        ("a.json", format!(r#"{{"page": 1, "data": {{"items": [{}]}}}}"#, items.join(","))),
    ] {
        assert_eq!(
            try_query(&[(file, &text)], "SELECT who_name, n FROM t WHERE NOT ok").unwrap().0,
            "Bo,3.5",
            "{text}"
        );
    }
}

#[test]
fn a_row_that_only_resembles_a_total_is_data() {
    for (text, count) in [
        ("item,n\na,1\nb,2\nc,3\n", "3"),
        ("day,shop,n\n2026-01-02,Aldi,7\n2026-01-03,Lidl,9\n2026-01-04,Total,50\n", "3"),
        ("shop,n\nAldi,50\nTotal Energies,50\nLidl,9\n", "3"),
        ("item,n,note\na,1,x\nb,2,y\nc,,\n", "3"),
    ] {
        assert_eq!(rows(text, "SELECT count(*) FROM t"), count, "{text}");
    }
}

#[test]
fn a_total_that_is_left_out_is_named() {
    let text = "item,cost\nRent,900\nHeat,131\nTotal,1031\n";
    assert_eq!(notes(text, "SELECT sum(cost) FROM t"), "Left out as totals: row 4 ('Total, 1031').");
}

#[test]
fn codes_stay_text() {
    let text = "zip,id,phone\n01234,12345678901234567890,+4915112345678\n90210,7,+4915187654321\n";
    assert_eq!(rows(text, "SELECT * FROM t LIMIT 1"), "01234,12345678901234567890,+4915112345678");
}

#[test]
fn dates_of_either_order_stay_text_until_the_order_is_given() {
    let text = "day,n\n03/04/2026,1\n05/06/2026,2\n";
    assert!(notes(text, "SELECT max(day) FROM t").contains("ambiguous: '03/04/2026'"));
    assert_eq!(rows(text, "SELECT day, dmy(day), mdy(day) FROM t LIMIT 1"), "03/04/2026,2026-04-03,2026-03-04");
}

#[test]
fn a_number_of_either_mark_is_noted_unless_another_column_settles_it() {
    assert!(notes("a,b\nx,1.234\n", "SELECT b FROM t").contains("was read as 1.234, but could be 1234"));
    let settled = "a;b\n2,5;1.234\n";
    assert_eq!((&*rows(settled, "SELECT b FROM t"), &*notes(settled, "SELECT b FROM t")), ("1234", ""));
}

#[test]
fn years_and_an_unnamed_first_column_can_be_a_header() {
    assert_eq!(rows("town,2025,2026\nAix,3,4\nBex,5,6\n", "SELECT sum(\"2026\") FROM t"), "10");
    assert_eq!(rows(",a,b\nx,y,z\nu,v,w\n", "SELECT b FROM t"), "z;w");
}

#[test]
fn a_file_with_no_header_loses_no_row() {
    let text = "2026-01-02,pen,3\n2026-01-03,ink,4\n";
    assert_eq!(rows(text, "SELECT sum(C) FROM t"), "7");
    assert!(notes(text, "SELECT sum(C) FROM t").contains("no header"));
}

#[test]
fn a_second_table_below_is_its_own() {
    let text = "item,n\npen,1\nink,2\npad,4\n\nmonth,spent\nMay,70\nJune,80\n";
    assert_eq!(rows(text, "SELECT (SELECT sum(n) FROM t), sum(spent) FROM a_2"), "7,150");
}

#[test]
fn a_row_with_an_unquoted_comma_is_named() {
    assert!(
        notes("who,n\nAnn,1\nBo,2\nSmith, Al,3\n", "SELECT sum(n) FROM t")
            .contains("more cells than the header, first row 4")
    );
}

#[test]
fn files_with_the_same_columns_are_one_table_and_settle_each_others_dates() {
    let files =
        [("q/jan.csv", "day,n\n13/01/2026,1\n"), ("q/feb.csv", "N,Day\n2.5,03/02/2026\n"), ("q/other.csv", "x\n1\n")];
    let (found, outcome) = try_query(&files, "SELECT file, day, n FROM t").unwrap();
    assert_eq!(found, "q/jan.csv,2026-01-13,1;q/feb.csv,2026-02-03,2.5");
    assert_eq!(outcome.notes, ["It does not have q/other.csv, whose columns differ."]);
}

#[test]
fn files_of_one_name_are_told_apart_by_their_folders() {
    let files = [("2025/my costs.csv", "a\n1\n"), ("old/my costs.csv", "b\n2\n"), ("order.csv", "c\n3\n")];
    assert_eq!(try_query(&files, "SELECT * FROM t_2025_my_costs, old_my_costs, \"order\"").unwrap().0, "1,2,3");
}

#[test]
fn subtotals_with_no_label_are_left_out_and_a_doubtful_row_is_named() {
    assert_eq!(rows("who,item,n\nA,a,10\nA,b,20\n,,30\nB,c,5\nB,d,7\n,,12\n,,42\n", "SELECT sum(n) FROM t"), "42");
    for last in ["Total costs,65", "Net,60", "\nBalance,950"] {
        let notes = notes(&format!("item,n\na,10\nb,21\nc,29\n{last}\n"), "SELECT sum(n) FROM t");
        assert!(notes.contains("may be a total"), "{last}: {notes}");
    }
}

#[test]
fn dates_that_may_begin_with_their_year_are_named() {
    assert!(notes("day\n26/01/05\n26/01/15\n26/02/20\n", "SELECT day FROM t").contains("may have it first"));
}
