"""The examples in new crates, with only the features that they ask for. `conformance/packages` runs this."""

import pytest
from test_examples import NAMES, cargo, paste


@pytest.mark.timeout(900)
@pytest.mark.parametrize("name", [name for name in NAMES if name != "embedded-agent"])
def test_an_example_compiles_in_a_new_crate(name):
    crate = paste(name)
    cargo("check", cwd=crate)
    assert "mcp-core" in cargo("tree", cwd=crate)
