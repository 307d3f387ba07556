//! The names that llmbasedos has for the services' arguments and results.

use serde_json::{Value, json};

use super::call::{Reply, invalid};

/// The part of IMAP's search syntax that `list_messages` can express. Nothing of it reaches the mail server as it is.
fn add_criteria(criteria: &str, arguments: &mut Value) -> Option<()> {
    let pieces = criteria.trim().trim_matches(['(', ')']).split('"').enumerate();
    let mut words =
        pieces.flat_map(|(index, piece)| if index % 2 == 1 { vec![piece] } else { piece.split_whitespace().collect() });
    while let Some(word) = words.next() {
        match word.to_lowercase().as_str() {
            "all" => {}
            "unseen" => arguments["unread"] = true.into(),
            key @ ("from" | "subject" | "text") => arguments[key] = words.next()?.into(),
            key @ ("since" | "before") => {
                arguments[key] = chrono::NaiveDate::parse_from_str(words.next()?, "%d-%b-%Y").ok()?.to_string().into()
            }
            _ => return None,
        }
    }
    Some(())
}

pub(super) fn arguments(tool: &str, mut named: Value) -> Reply {
    let options = named.get_mut("options").map(Value::take).unwrap_or_default();
    match tool {
        "index_folder" => named["recursive"] = Value::Null,
        "list_messages" => {
            named["limit"] = json!(options["limit"].as_u64().map(|limit| limit.min(100)));
            let criteria = options["search_criteria"].as_str().unwrap_or_default();
            add_criteria(criteria, &mut named)
                .ok_or_else(|| invalid("search_criteria takes ALL, UNSEEN, FROM, SUBJECT, TEXT, SINCE and BEFORE"))?;
        }
        "run_job" => {
            let flags = options["rclone_args"].as_array().map_or(&[][..], Vec::as_slice);
            if flags.iter().any(|flag| flag != "--dry-run") {
                return Err(invalid("rclone_args takes only --dry-run"));
            }
            named = json!({"source": options["source"], "destination": options["destination"], "dry_run": !flags.is_empty()});
        }
        _ => {}
    }
    Ok(named)
}

/// `value` with these fields repeated under their old names.
fn with(value: &Value, names: &[(&str, &str)], more: Value) -> Value {
    let mut fields = value.as_object().cloned().unwrap_or_default();
    fields.extend(
        names
            .iter()
            .map(|(old, new)| ((*old).to_owned(), value[new].clone()))
            .chain(more.as_object().cloned().unwrap_or_default()),
    );
    fields.into()
}

fn job(job: &Value, id: &str, stopped: &str) -> Value {
    let status = match job["state"].as_str() {
        Some("running") => "running",
        Some("done") => "completed",
        Some("stopped") => stopped,
        _ => "failed",
    };
    let names = [
        (id, "id"),
        ("workflow_id", "workflow"),
        ("start_time", "started"),
        ("end_time", "ended"),
        ("log_preview", "log"),
        ("error_message", "error"),
    ];
    with(job, &names, json!({"status": status, "status_message": status, "is_running": status == "running"}))
}

pub(super) fn result(tool: &str, value: &Value) -> Value {
    let each =
        |key: &str, shape: &dyn Fn(&Value) -> Value| value[key].as_array().into_iter().flatten().map(shape).collect();
    let time =
        |moment: &Value| ["utc", "date_time", "date"].iter().map(|key| moment[key].clone()).find(Value::is_string);
    match tool {
        "index_folder" => with(
            value,
            &[("files_processed_for_embedding", "indexed"), ("total_embeddings_in_index", "chunks")],
            json!({"status": "success"}),
        ),
        "semantic_search" => value["results"].clone(),
        "list_accounts" => each("accounts", &|account| {
            with(account, &[("account_id", "id"), ("email_address", "email")], json!({"type": "imap"}))
        }),
        "list_folders" => each("folders", &|folder| with(folder, &[("path", "name")], Value::Null)),
        "list_messages" => value["messages"].clone(),
        "get_message" => with(
            value,
            &[("body_plain", "text")],
            json!({"body_html": null, "headers": {"Subject": value["subject"], "Message-ID": value["message_id"].as_str().unwrap_or_default()}}),
        ),
        "parse_icalendar" => each("events", &|event| {
            with(event, &[("type", "kind")], json!({"dtstart": time(&event["start"]), "dtend": time(&event["end"])}))
        }),
        "list_remotes" => value["remotes"].clone(),
        "list_jobs" => each("jobs", &|one| job(one, "job_id", "failed")),
        "run_job" | "get_job_status" => job(value, "job_id", "failed"),
        "stop_job" => job(value, "job_id", "stopped"),
        "list_workflows" => each("workflows", &|workflow| with(workflow, &[("workflow_id", "id")], Value::Null)),
        "stop_workflow" => {
            json!({"execution_id": value["id"], "status": if value["state"] == "stopped" { "stop_requested" } else { "already_completed" }})
        }
        _ => job(value, "execution_id", "cancelled"),
    }
}
