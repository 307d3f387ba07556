"""Gives one request to goose, with the servers of an `mcpServers` config, and prints its answer.

usage: goose.py GOOSE ENDPOINT CONFIG PROMPT
"""

import json
import os
import shlex
import subprocess
import sys
from pathlib import Path


def environment(endpoint: str) -> dict[str, str]:
    return os.environ | {
        "GOOSE_PROVIDER": "openai",
        "GOOSE_MODEL": "m",
        "OPENAI_HOST": endpoint,
        "OPENAI_API_KEY": "none",
        "GOOSE_MODE": "auto",
        "GOOSE_DISABLE_KEYRING": "1",
        "GOOSE_TELEMETRY_OFF": "1",
        "GOOSE_DISABLE_SESSION_NAMING": "true",
    }


def main(goose: str, endpoint: str, config: str, prompt: str) -> None:
    command = [goose, "run", "--no-profile", "--no-session", "--output-format", "json", "-t", prompt]
    for name, entry in json.loads(Path(config).read_text())["mcpServers"].items():
        variables = [f"{key}={value}" for key, value in entry.get("env", {}).items()]
        command += ["--with-extension", f"{name}:{shlex.join([*variables, entry['command'], *entry['args']])}"]
    # It ends with this process, if that is stopped for taking too long.
    done = subprocess.run(["setpriv", "--pdeathsig", "KILL", *command], env=environment(endpoint), capture_output=True)
    output = done.stdout.decode()
    print(output)
    last = json.loads(output[output.index("{") :])["messages"][-1]
    print(json.dumps({"answer": "".join(part.get("text", "") for part in last["content"])}))


if __name__ == "__main__":
    main(*sys.argv[1:])
