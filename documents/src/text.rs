//! A document's text, with the places that divide it.

use serde::{Deserialize, Serialize};

/// A document as Markdown.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Text {
    /// Each page, sheet, slide or cell begins with a line such as `[Page 2]`.
    pub markdown: String,
    /// Sentences on what could not be read.
    pub gaps: Vec<String>,
    /// The offset and the name of each place, in order.
    places: Vec<(usize, String)>,
}

impl Text {
    /// The name of the page, sheet, slide or cell that has this byte.
    pub fn place_at(&self, offset: usize) -> Option<&str> {
        let after = self.places.partition_point(|(start, _)| *start <= offset);
        Some(&self.places[after.checked_sub(1)?].1)
    }

    pub(crate) fn begin(&mut self, place: String) {
        let place = place.replace(char::is_control, " ");
        self.add(&format!("[{place}]"));
        self.places.push((self.markdown.len() - place.len() - "[]\n".len(), place));
    }

    /// Adds a block, after an empty line.
    pub(crate) fn add(&mut self, block: &str) {
        let block = block.trim_end().trim_start_matches(['\r', '\n']);
        if !block.is_empty() {
            let gap = if self.markdown.is_empty() { "" } else { "\n" };
            self.markdown.extend([gap, &block.replace('\0', ""), "\n"]);
        }
    }
}

/// A Markdown table, whose first row is its header.
pub(crate) fn table(rows: &[Vec<String>]) -> String {
    let width = rows.iter().map(Vec::len).max().unwrap_or(0);
    let mut table = String::new();
    for (index, row) in rows.iter().enumerate() {
        for column in 0..if index == 0 { width } else { row.len().max(1) } {
            let lines = row.get(column).map_or("", String::as_str).lines().map(str::trim);
            let cell = lines.filter(|line| !line.is_empty()).collect::<Vec<_>>().join("<br>");
            table.extend(["| ", &cell.replace('|', "\\|"), " "]);
        }
        table.push_str("|\n");
        if index == 0 {
            table.extend([&"|---".repeat(width), "|\n"]);
        }
    }
    table
}
