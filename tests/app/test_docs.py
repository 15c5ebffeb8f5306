"""The manual's commands and examples work. tests/manual.py has the rules for what is skipped."""

import os
import re
import subprocess
import sysconfig

import manual
import pytest
import typer
import yaml

import wakeline
from wakeline.cli import app


def each_of(pages):
    return pytest.mark.parametrize("page", pages, ids=lambda page: page.name)


def run(page, folder):
    environment = os.environ | {"PATH": sysconfig.get_path("scripts") + os.pathsep + os.environ["PATH"]}
    # A reader's own twin settings must not receive the examples.
    environment = {name: value for name, value in environment.items() if "WAKELINE_TWIN" not in name}
    command = ["bash", "-c", manual.script(page)]
    return subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)


@each_of([page for page in manual.PAGES if manual.script(page)])
def test_a_pages_commands_and_python_run_in_order(page, tmp_path):
    finished = run(page, tmp_path)
    assert finished.returncode == 0, finished.stderr
    for named in re.findall(r"`([\w-]+/\w+\.html)`", page.read_text(encoding="utf-8")):
        assert (tmp_path / named).is_file()


@pytest.mark.parametrize("block", ["```sh\nfalse\ntrue\n```", "    false", "```python\nraise OSError\n```"])
def test_a_broken_example_fails(block, tmp_path):
    (page := tmp_path / "page.md").write_text(f"Text.\n\n{block}\n")
    assert run(page, tmp_path).returncode == 1


def test_every_rule_for_skipping_is_in_use():
    used = {skipped for page in manual.PAGES for *_, skipped in manual.steps(page)}
    assert set(manual.SKIPPED) <= used


@each_of(manual.PAGES)
def test_what_is_only_mentioned_exists(page):
    """Subcommands, options and scripts, also in running text and in commands that are skipped."""
    text, root = page.read_text(encoding="utf-8"), typer.main.get_command(app)
    for script in re.findall(r"\b(?:benchmarks|tests)/[\w/]+\.py", text):
        assert (manual.ROOT / script).is_file(), script
    for mention in re.findall(r"(?:`|^ *|bin/)wakeline ([^`#&\n]*)", text, re.MULTILINE):
        command, words = root, mention.split()
        while hasattr(command, "commands") and words and words[0].isalpha() and words[0].islower():
            assert words[0] in command.commands, mention
            command = command.commands[words.pop(0)]
        known = {"--help"} | {name for option in command.params for name in option.opts}
        assert set(re.findall(r"--[\w-]+", mention)) <= known, mention


@pytest.mark.parametrize("name", ["README.md", "docs/scenarios.md", "docs/events.md"])
def test_a_pages_scenarios_run(name):
    found = [text for language, text, _ in manual.blocks(manual.ROOT / name) if language == "yaml"]
    assert found and all(wakeline.simulate(yaml.safe_load(each)).collisions == 0 for each in found)


@each_of(manual.PAGES)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings]
