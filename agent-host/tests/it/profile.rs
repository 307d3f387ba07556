use std::sync::Arc;

use agent_host::llm_backend::{EventStream, Location, Model, Request, Scripted};
use agent_host::mcp_core::{Config, Hub};
use agent_host::{Agent, Host, ModelSize, Options, Start};

/// A model with this many billions of parameters.
struct Sized(Option<u64>, Scripted);

impl Model for Sized {
    fn generate(&self, request: Request) -> EventStream {
        self.1.generate(request)
    }

    fn location(&self) -> Location {
        self.1.location()
    }

    fn parameters(&self) -> Option<u64> {
        self.0.map(|billions| billions * 1_000_000_000)
    }
}

#[tokio::test]
async fn the_parameters_decide_and_else_where_the_model_runs() {
    for (billions, location, size) in [
        (Some(3), Location::InProcess, ModelSize::Small),
        (Some(8), Location::Elsewhere, ModelSize::Small),
        (Some(14), Location::ThisMachine, ModelSize::Medium),
        (Some(120), Location::ThisMachine, ModelSize::Large),
        (None, Location::ThisMachine, ModelSize::Medium),
        (None, Location::Elsewhere, ModelSize::Large),
    ] {
        let model = Arc::new(Sized(billions, Scripted::default().located(location)));
        assert_eq!(Agent::builder(model, Hub::connect(&Config::default()).await).build().profile(), size);
    }
}

#[tokio::test]
async fn a_flag_beats_a_models_table_and_that_beats_the_top_of_the_file() {
    let settings = "profile = 'medium'\nmodel = 'own'\n\
        [models.own]\nmodel = 'a'\nbase_url = 'http://127.0.0.1:1'\nprofile = 'small'\n\
        [models.bare]\nmodel = 'b'\nbase_url = 'http://127.0.0.1:1'\n";
    for (flag, sizes) in
        [(None, [ModelSize::Small, ModelSize::Medium]), (Some(ModelSize::Large), [ModelSize::Large; 2])]
    {
        let scratch = tempfile::tempdir().unwrap();
        let mut options: Options = crate::host::options(scratch.path(), settings);
        options.profile = flag;
        let host = Host::new(options).unwrap();
        let mut session = host.open(scratch.path(), Start::New).await.unwrap();
        let first = session.agent.profile();
        host.switch_model(&mut session, "bare").await.unwrap();
        assert_eq!([first, session.agent.profile()], sizes);
    }
}
