import json
import shutil
from pathlib import Path

from support import is_running, put, run, sdk, wait_for

SLY = "a/b?c=$(touch pwned); {{ env.HOME }} `id`\n'\""


def flow(id, *steps, **more):
    put(
        f"flows/{id}.yaml",
        json.dumps({"id": id, "steps": [{"id": f"s{n}"} | step for n, step in enumerate(steps)], **more}),
    )


def test_values_stay_values_in_every_kind_of_step(endpoint, config):
    hook, model = endpoint((503, {}, "busy"), (200, {}, {"n": 7})), endpoint("A summary.")
    flow(
        "all",
        {"command": ["sh", "-c", 'printf %s "$1"', "sh", "{{ inputs.text }}"]},
        {
            "http": {
                "url": hook.url + "/{{ steps.s0.text }}",
                "body": {"text": "{{ steps.s0.text }}", "count": "{{ inputs.count }}"},
            },
            "retries": 1,
        },
        {"prompt": "Sum up {{ steps.s1.json.n }}"},
        {"tool": "write_file", "arguments": {"path": "out.txt", "content": "{{ steps.s2.text }}"}},
        input_schema={
            "properties": {"text": {"type": "string"}, "count": {"type": "integer", "default": 2}},
            "required": ["text"],
        },
    )
    flow("secret", {"command": ["ls", "/{{ env.HOME }}/absent"]})
    flow("option", {"command": ["ls", "{{ inputs.name }}"]})
    with sdk("workflow-server", "flows", "--config", config(f=["fs-server", "."]), *model.flags) as call:
        status = call("run_workflow", workflow="all", inputs={"text": SLY}, wait=60)
        assert status["state"] == "done", status
        assert hook.requests == [{"text": SLY, "count": 2}] * 2 and hook.headers[0]["path"].startswith("/v1/a%2Fb%3Fc")
        assert model.requests[0]["messages"][0]["content"] == "Sum up 7" and Path("out.txt").read_text() == "A summary."
        call("run_workflow", workflow="all", fails="text")
        assert "/[hidden]/absent" in call("run_workflow", workflow="secret", wait=60)["error"]
        assert "option" in call("run_workflow", workflow="option", inputs={"name": "-la"}, wait=60)["error"]
    assert not Path("flows/pwned").exists()


def test_broken_files_are_reported_with_their_line_and_the_rest_load():
    put("flows/good.yml", "\ufeff# fine\r\nid: good\r\nsteps:\r\n  - id: a\r\n    command: [echo, hi]\r\n")
    faults = {
        "syntax": ("command: [a", "line"),
        "key": ("comand: [a]", "line 4"),
        "shell": (
            "command: [bash, -ec, 'echo {{ inputs.x }}']",
            "line 3: step `a`: a template cannot be part of a shell line",
        ),
        "wrapped": ("command: [env, /usr/bin/python3.11, -c, '{{ inputs.x }}']", "shell line"),
        "options": ("command: [bash, -o, pipefail, -ce, 'echo {{ inputs.x }}']", "shell line"),
        "input": ("command: [bash, -o, pipefail]\n    stdin: '{{ inputs.x }}'", "shell line"),
        "capitals": ("command: [PowerShell.EXE, '{{ inputs.x }}']", "shell line"),
        "launcher": ("command: [py, -c, '{{ inputs.x }}']", "shell line"),
        "awk": ("command: [awk, -F, x, '{{ inputs.x }}']", "shell line"),
        "timeout": ("command: [timeout, '5', '{{ inputs.x }}']", "wrapped"),
        "program": ("command: ['{{ inputs.x }}']", "program"),
        "host": ("http: {url: 'http://api{{ inputs.x }}/a'}", "host"),
        "later": ("prompt: '{{ steps.b.text }}'", "earlier step"),
        "typo": ("prompt: '{{ inputs.nmae }}'\ninput_schema: {properties: {name: {}}}", "no `nmae`"),
        "schema": ("prompt: a\ninput_schema: {type: strng}", "line 5: input_schema"),
        "stray": ("prompt: a\n    stdin: b", "only a command"),
    }
    for name, (step, _) in faults.items():
        put(f"flows/{name}.yaml", f"id: {name}\nsteps:\n  - id: a\n    {step}\n")
    with sdk("workflow-server", "flows") as call:
        listed = call("list_workflows")
    assert [workflow["id"] for workflow in listed["workflows"]] == ["good"]
    reasons = dict(line.split(".yaml: ", 1) for line in listed["broken"])
    assert all(reason in reasons[name] for name, (_, reason) in faults.items()), reasons


def test_yaml_words_stay_text_and_a_long_result_is_paged(config):
    steps = [
        """{id: words, command: [printf, '%s', "{{ '{{' }}.Name}}"]}""",
        "{id: long, command: [seq, '40000']}",
        "{id: tool, tool: files__write_file, arguments: {path: no, content: 01234}}",
    ]
    put("flows/a.yaml", f"id: a\nsteps: [{', '.join(steps)}]")
    with sdk("workflow-server", "flows", "--config", config(files=["fs-server", "."], slow=["sleep", 600])) as call:
        status = call("run_workflow", workflow="a", wait=60)
        assert status["state"] == "done" and Path("no").read_text() == "01234"
        assert call("get_workflow_status", id=status["id"], part="words")["text"] == "{{.Name}}"
        pages = [{"text": "", "next_offset": 0}]
        while (offset := pages[-1]["next_offset"]) is not None:
            pages.append(call("get_workflow_status", id=status["id"], part="long", offset=offset))
        assert len(pages) > 2 and "".join(page["text"] for page in pages).split() == [str(n + 1) for n in range(40000)]


def test_timeout_stop_and_a_crash(serve):
    waits = {"command": ["sh", "-c", "test -e go || { echo $$ > pid; exec sleep 600; }"]}
    flow("long", {"command": ["sh", "-c", "echo once >> count"]}, waits)
    flow("late", waits | {"timeout": 0.5})
    pid = Path("flows/pid")

    def started(call, workflow):
        pid.unlink(missing_ok=True)
        return call("run_workflow", workflow=workflow)["id"], wait_for(lambda: pid.exists() and pid.read_text().strip())

    server = serve("workflow-server", "flows", "--http")
    with sdk(server.url + "/mcp") as call:
        assert "timeout" in call("run_workflow", workflow="late", wait=60)["error"]
        stopped, first = started(call, "long")
        assert call("stop_workflow", id=stopped)["state"] == "stopped"
        crashed, second = started(call, "long")
    server.kill()
    wait_for(lambda: not is_running(first) and not is_running(second))
    put("flows/go")
    with sdk("workflow-server", "flows") as call:
        assert call("get_workflow_status", id=crashed)["state"] == "interrupted"
        assert call("run_workflow", workflow="long", resume=crashed, wait=60)["state"] == "done"
        call("run_workflow", workflow="long", resume=crashed, fails="already resumed")
    assert Path("flows/count").read_text() == "once\n" * 2


def test_a_container_step(tmp_path):
    Path("flows/root/bin").mkdir(parents=True)
    shutil.copy("/bin/busybox", "flows/root/bin")
    settings = put(
        tmp_path / "containers.conf",
        '[containers]\ndefault_ulimits = []\n[engine]\nruntime = "runc"\ncgroup_manager = "cgroupfs"\nevents_logger = "none"\n',
    )
    env = {"CONTAINERS_CONF": str(settings)}
    script = 'echo "$0 $V"; test ! -e /home'
    flow(
        "box",
        {
            "container": {"rootfs": "root", "command": ["/bin/busybox", "sh", "-c", script, "{{ inputs.x }}"]},
            "env": {"V": "{{ inputs.x }}"},
        },
    )
    with sdk("workflow-server", "flows", env=env) as call:
        status = call("run_workflow", workflow="box", inputs={"x": "$(id)"}, wait=60)
    assert status["output"]["text"] == "$(id) $(id)" and run("ls", "flows/root").stdout == "bin\n", status


def test_for_each_masked_results_and_the_list_of_runs():
    each = {
        "for_each": "{{ inputs.names }}",
        "command": ["sh", "-c", 'echo "$1" >> seen; test -e "$1" && echo "$1 $KEY"', "sh", "{{ item }}"],
    }
    flow("each", each | {"env": {"KEY": "{{ env.KEY }}"}})
    flow("plain", each)
    Path("flows/each.yaml").rename("flows/each.YAML")
    put("flows/a"), put("flows/b")
    with sdk("workflow-server", "flows", env={"KEY": "hunter22"}) as call:
        done = call("run_workflow", workflow="each", inputs={"names": ["a", "b"]}, wait=60)
        assert done["output"]["json"] == ["a [hidden]", "b [hidden]"]
    with sdk("workflow-server", "flows") as call:
        failed = call("run_workflow", workflow="plain", inputs={"names": ["a", "c"]}, wait=60)
        assert "item 2" in failed["error"]
        put("flows/c")
        assert call("run_workflow", workflow="plain", resume=failed["id"], wait=60)["state"] == "done"
        assert [each["state"] for each in call("list_runs", workflow="plain")["runs"]] == ["done", "failed"]
    assert Path("flows/seen").read_text().split() == list("abacc")
    assert not any(b"hunter22" in path.read_bytes() for path in Path.home().rglob("jobs.sqlite*"))


def test_an_escaped_secret_is_masked_and_a_plain_word_is_not():
    script = "import json, os; print(json.dumps({os.environ['T']: 'latest ' + os.environ['H']}))"
    env = {"T": "{{ env.WORD }}", "M": "{{ env.MODE }}", "H": "{{ env.HOME }}"}
    flow(
        "a",
        {"command": ["python3", "-c", script], "env": env},
        {"for_each": ["1.10"], "command": ["echo", "{{ item }}"]},
    )
    with sdk("workflow-server", "flows", env={"WORD": "geheimwört-99", "MODE": "test"}) as call:
        status = call("run_workflow", workflow="a", wait=60)
    assert "geheim" not in str(status) and status["steps"][0]["result"]["json"] == {"[hidden]": f"latest {Path.home()}"}
    assert status["output"]["json"] == ["1.10"]
