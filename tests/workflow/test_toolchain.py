import socket
from pathlib import Path

import pytest
from workflow.harness import RATERFLOW, call, started, wait_for
from workflow.stand_ins import channel, write_cmdstan

from raterflow import files
from raterflow.errors import UserError
from raterflow.toolchain.compile import executable_for, executable_path, require_working

SETUP = [*RATERFLOW, "setup"]
MAKE_A_SCRIPT = "printf '\\043!/bin/sh\\n' > $@ && chmod +x $@"


@pytest.fixture
def cache(tmp_path, monkeypatch):
    folder = tmp_path / "my cache"
    monkeypatch.setenv("RATERFLOW_CACHE", str(folder))
    monkeypatch.setenv("RATERFLOW_CHANNEL", (tmp_path / "no-channel").as_uri())
    monkeypatch.delenv("CMDSTAN", raising=False)
    return folder


@pytest.fixture
def stan(tmp_path):
    folder = tmp_path / "stan sources"
    files.write_text(folder / "tiny.stan", "functions {\n#include functions/f.stan\n}\n")
    files.write_text(folder / "functions" / "f.stan", "real f(real x) { return x; }\n")
    return folder


def test_a_killed_install_is_not_used_and_the_next_finishes(cache):
    with channel(MAKE_A_SCRIPT) as source:
        variables = {"RATERFLOW_CHANNEL": source.url}
        source.flowing.clear()
        with started(SETUP, variables):
            wait_for(lambda: source.downloads)
        assert list(cache.glob(f"cmdstan/{files.PARTIAL_PREFIX}*"))
        source.flowing.set()
        said = call(SETUP, variables).succeeded()
        assert "installing CmdStan" in said
        assert "compiling the ordinal model" in said
    assert not list(cache.rglob(f"{files.PARTIAL_PREFIX}*"))
    assert call(SETUP, {}).succeeded().startswith("The continuous model is ready")


def test_a_killed_compile_is_not_used_and_the_next_finishes(cache, tmp_path):
    stalled = tmp_path / "stalled"
    recipe = f'echo half > $@; [ -z "$$STALL" ] || (touch "$$STALL"; sleep 60); {MAKE_A_SCRIPT}'
    variables = {"CMDSTAN": write_cmdstan(tmp_path / "cmdstan", recipe), "TMPDIR": str(tmp_path)}
    with started(SETUP, variables | {"STALL": str(stalled)}):
        wait_for(stalled.exists)
    assert not list(cache.glob("programs/*/ordinal"))
    assert "compiling" in call(SETUP, variables).succeeded()
    assert next(cache.glob("programs/*/ordinal")).read_text() == "#!/bin/sh\n"


def test_with_no_network_the_message_says_what_to_do(new_study):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        new_study.variables["RATERFLOW_CHANNEL"] = f"http://127.0.0.1:{deaf.getsockname()[1]}/test"
        said = new_study.run().refused()
    assert "Could not install CmdStan" in said
    assert "raterflow setup" in said


def test_a_cmdstan_that_is_not_there_stops_a_run_at_once(new_study, tmp_path):
    new_study.variables["CMDSTAN"] = str(tmp_path / "gone")
    said = new_study.run().refused()
    assert said.startswith(f"CMDSTAN is set to {tmp_path / 'gone'}")
    assert "unset it" in said
    assert not new_study.output.exists()


@pytest.mark.parametrize(
    ("recipe", "version", "cause"),
    [
        ("true", "2.30.1", "not CmdStan 2.37 or later"),
        ("no-such-compiler", "2.39.0", "no-such-compiler"),
    ],
)
def test_a_broken_cmdstan_is_named(cache, stan, tmp_path, monkeypatch, recipe, version, cause):
    monkeypatch.setenv("CMDSTAN", write_cmdstan(tmp_path / "cmdstan", recipe, version))
    with pytest.raises(UserError, match=f"(?s){cause}.*unset it"):
        executable_for("tiny", stan=stan)


def test_an_included_file_is_part_of_the_executable(cache, stan, tmp_path, monkeypatch):
    recipe = "cat $(dir $@)functions/f.stan > $@"
    monkeypatch.setenv("CMDSTAN", write_cmdstan(tmp_path / "cmdstan", recipe))
    first = executable_for("tiny", stan=stan)
    (stan / "functions" / "f.stan").write_text("changed")
    assert executable_for("tiny", stan=stan).read_text() == "changed"
    assert "return x" in first.read_text()
    assert executable_path("tiny", stan.rename(tmp_path / "moved")).read_text() == "changed"


def test_a_cache_that_cannot_be_written_names_the_way_out(cache, stan):
    cache.write_text("a file")
    with pytest.raises(UserError, match="Set RATERFLOW_CACHE"):
        executable_for("tiny", stan=stan)


def test_a_damaged_executable_names_the_way_out(tmp_path):
    damaged = tmp_path / "ordinal"
    damaged.write_bytes(b"\0")
    damaged.chmod(0o755)
    with pytest.raises(UserError, match=f"delete {tmp_path}"):
        require_working(damaged)


def test_the_real_executable_needs_no_environment(executable):
    said = call(["env", "-i", str(executable), "info"], {}, Path("/")).succeeded()
    assert "stan_version_major = 2" in said
