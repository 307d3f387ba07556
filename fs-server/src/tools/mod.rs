//! The tools. Each runs as plain blocking code.

mod arguments;
mod compare;
mod duplicates;
mod edit;
mod edit_document;
mod entries;
mod grep;
mod history;
mod info;
mod join;
mod lines;
mod list;
pub(crate) mod media;
mod new_files;
mod pack;
mod paths;
mod plain;
pub(crate) mod preview;
pub(crate) mod read;
mod replace;
mod search;
mod spec;
mod standard;
mod tables;
mod transfer;
mod tree;
mod unpack;
mod write;
mod write_document;

use mcp_core::rmcp::model::Tool;
pub use spec::ToolSet;
pub(crate) use spec::{Effect, Spec};

/// Every tool that can be called, and the two lists of them.
pub(crate) struct Tools {
    pub specs: Vec<Spec>,
    standard: Vec<Tool>,
    plain: Vec<Tool>,
}

impl Tools {
    pub fn new(read_only: bool) -> Self {
        let allowed = |mut specs: Vec<Spec>| {
            specs.retain(|spec| !read_only || spec.effect == Effect::Reads);
            specs
        };
        let mut specs = allowed(standard::all());
        let standard = specs.iter().map(Spec::listing).collect();
        let plain_specs = allowed(plain::all());
        // mcp-core simplifies only the schemas in the usual list, and this one also goes out through the extension.
        let simplified = |mut tool: Tool| {
            tool.input_schema = tool_schema::portable(&tool.input_schema).into();
            tool
        };
        let plain = plain_specs.iter().map(Spec::listing).map(simplified).collect();
        // A name that is in both sets is one tool, and takes all of the standard one's arguments.
        for spec in plain_specs {
            if specs.iter().all(|other| other.tool.name != spec.tool.name) {
                specs.push(spec);
            }
        }
        Self { specs, standard, plain }
    }

    pub fn listed(&self, set: ToolSet) -> Vec<Tool> {
        match set {
            ToolSet::Standard => self.standard.clone(),
            ToolSet::Plain => self.plain.clone(),
        }
    }

    pub fn position(&self, name: &str) -> Option<usize> {
        self.specs.iter().position(|spec| spec.tool.name == name)
    }

    pub fn get(&self, name: &str) -> Option<&Spec> {
        self.position(name).map(|index| &self.specs[index])
    }
}
