import contextlib
import json
import os
import pty
import re
import signal
import subprocess
import sys
from pathlib import Path

import pytest

import retrodict

COMMAND = [str(Path(sys.executable).with_name("retrodict"))]


def command(*arguments, **options):
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **options}
    return subprocess.run([*COMMAND, *arguments], text=True, check=False, **options)


def test_it_gives_the_numbers_of_the_package():
    done = command("run", "puromycin.toml", "--json", "--seed", "010", "--max-evaluations", "1e6")
    assert (done.returncode, done.stderr) == (0, "")
    printed = json.loads(done.stdout)
    assert printed == retrodict.load("puromycin.results").summary
    ours = retrodict.run("puromycin.toml", seed=10, max_evaluations=10**6).summary
    assert {**printed, "seconds": 0} == {**ours, "seconds": 0}


def test_the_package_runs_as_a_module():
    printed = subprocess.check_output([sys.executable, "-m", "retrodict", "--version"], text=True)
    assert printed.split() == ["retrodict", retrodict.__version__]


def test_init_takes_the_keys_that_settle_a_doubt():
    Path("d.csv").write_text("x;y\n1;1,234\n2;2,100\n3;2,900\n4;4,200\nTotal;10,434\n")
    assert "totals" in command("init", "d.csv").stderr
    assert command("init", "d.csv", "--totals", "--decimal", ",").returncode == 0
    assert "4 rows" in command("check", "d.toml").stdout


def test_from_a_data_file_to_a_report():
    Path("puromycin.csv").rename("my rates.csv")
    assert command("init", "my rates.csv").returncode == 0
    assert "23" in command("check", "my rates.toml").stdout
    assert command("run", "my rates.toml").returncode == 0
    assert Path("my rates.results/report.html").exists()


def test_an_option_overrules_the_problem_file():
    with open("puromycin.toml", "a") as file:
        file.write('\n[run]\njson = true\nout = "there"\nseed = 5\n')
    assert json.loads(command("run", "puromycin.toml").stdout)["seed"] == 5
    done = command("run", "puromycin.toml", "--no-json", "--seed", "6")
    assert not done.stdout.startswith("{")
    assert retrodict.load("there").summary["seed"] == 6


def test_a_flagged_result_exits_with_3():
    done = command("run", "puromycin.toml", "--max-evaluations", "3000")
    assert done.returncode == 3
    assert not retrodict.load("puromycin.results").reliable


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ([], "Usage"),
        (["puromycin.toml"], "retrodict run puromycin.toml"),
        (["run"], "PROBLEM"),
        (["run", "absent.toml"], "absent.toml"),
        (["run", "puromycin.toml", "other.toml"], "other.toml"),
        (["run", "puromycin.toml", "--tolerence", "1"], "--tolerence"),
        (["run", "puromycin.toml", "--seed", "-1"], "--seed"),
        (["run", "puromycin.toml", "--tolerance", "0,01"], "--tolerance"),
        (["run", "puromycin.toml", "--threads", "0"], "threads"),
        (["run", "puromycin.toml", "--set", "dose"], "NAME=VALUE"),
        (["run", "puromycin.toml", "--method", "\x1b[2J"], "method"),
        (["run", "puromycin.toml", "--out", "puromycin.csv"], "puromycin.csv"),
    ],
)
def test_bad_input_exits_with_2_and_writes_nothing(arguments, words):
    done = command(*arguments)
    assert (done.returncode, done.stdout) == (2, "")
    assert words in done.stderr and "\x1b" not in done.stderr
    assert sorted(os.listdir()) == ["puromycin.csv", "puromycin.toml"]


def test_results_are_saved_when_standard_output_fails():
    with open("/dev/full", "w") as full:
        assert command("run", "puromycin.toml", stdout=full).returncode == 1
    assert retrodict.load("puromycin.results").reliable


def on_a_terminal(arguments, interrupt_at=None, **environment):
    ours, theirs = pty.openpty()
    environment = {**os.environ, "TERM": "xterm", "NO_COLOR": "", **environment}
    shown = b""
    with subprocess.Popen(
        [*COMMAND, *arguments], stdout=theirs, stderr=theirs, env=environment
    ) as child:
        os.close(theirs)
        with contextlib.suppress(OSError):  # how a terminal says that it is closed
            while piece := os.read(ours, 4096):
                shown += piece
                if interrupt_at and re.search(interrupt_at, shown):
                    child.send_signal(signal.SIGINT)
                    interrupt_at = None
    os.close(ours)
    return child.returncode, shown


def test_colour_is_for_terminals_that_want_it():
    colour = re.compile(rb"\x1b\[[0-9;]*m")
    assert colour.search(on_a_terminal(["run", "puromycin.toml"])[1])
    assert not colour.search(on_a_terminal(["run", "puromycin.toml"], NO_COLOR="1")[1])


def test_a_long_run_shows_progress_and_ctrl_c_reports_what_is_known():
    arguments = ["run", "puromycin.toml", "--ess", "2e6", "--threads", "1"]
    status, _ = on_a_terminal(arguments, interrupt_at=rb"% +\d{5,} runs")
    assert status == 3
    assert retrodict.load("puromycin.results").favoured == "informed"


def test_the_manuals_have_every_subcommand_and_option(docs):
    pages = [command("manual").stdout.replace("\\-", "-"), command("completion", "zsh").stdout]
    pages.append("".join(page.read_text() for page in docs.glob("*.md")))
    listing = command("--help").stdout.split("Subcommands:")[1].split("Examples:")[0]
    subcommands = re.findall(r"^  (\w+)", listing, re.MULTILINE)
    assert "run" in subcommands
    for subcommand in subcommands:
        options = re.findall(
            r"^  --(?:\[no-\])?([a-z-]+)", command(subcommand, "--help").stdout, re.MULTILINE
        )
        for word in [subcommand, *(f"--{option}" for option in options)]:
            assert all(word in page for page in pages), word


@pytest.mark.parametrize(
    ("typed", "offered"),
    [("ru", "run"), ("run p.toml --tol", "--tolerance"), ("run --method nu", "nuts")],
)
def test_bash_completes(typed, offered):
    words = ["retrodict", *typed.split()]
    script = f"""{command("completion", "bash").stdout}
        COMP_WORDS=({" ".join(words)}) COMP_CWORD={len(words) - 1}
        _retrodict retrodict {words[-1]} {words[-2]}
        echo "${{COMPREPLY[@]}}" """
    assert subprocess.check_output(["bash", "-c", script], text=True).split() == [offered]
