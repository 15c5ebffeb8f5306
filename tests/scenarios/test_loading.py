"""Scenario files as people write them, and as they get them wrong."""

import json
from pathlib import Path

import jsonschema
import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

import wakeline
from wakeline.scenarios.json_schema import json_schema
from wakeline.scenarios.loading import examples, parse_changes, scenario_yaml

CLEAN = """\
name: trial
cycle: {constant_kmh: 80, duration_s: 60}
platoons:
  - vehicles: [box-lorry, {preset: box-lorry, mass_kg: 6000}]
    controller: {type: constant-gap, gap_m: 20}
events:
  - {type: v2v-outage, at_s: 10, duration_s: 5}
"""


def load(tmp_path, content, **changes):
    path = tmp_path / "trial.yaml"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return wakeline.load_scenario(path, changes)


@pytest.mark.parametrize(
    "content",
    [
        CLEAN.replace("\n", "\r\n"),
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        "---\n# A title\n\n" + CLEAN.replace("\n", "  \n\n"),
        CLEAN.replace("6000", "6e3").replace("80", '"80"').replace("60}", "060}"),
        CLEAN.replace("6000", "6_000"),
        CLEAN.upper().replace("TRIAL", "trial"),
        CLEAN.replace("box-lorry", "Box Lorry").replace("constant-gap", "constant_gap"),
        CLEAN + "traffic:\nv2v:\n",
    ],
)
def test_a_file_as_people_save_or_type_it_is_the_clean_one(tmp_path, content):
    assert load(tmp_path, content).model_dump() == load(tmp_path, CLEAN).model_dump()


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("mass_kg", "mas_kg", "platoons.0.vehicles.1.mas_kg: unknown key; did you mean 'mass_kg'?"),
        ("platoons", "platons", "platons: unknown key; did you mean 'platoons'?"),
        ("gap_m: 20", "gap: 20", "platoons.0.controller.gap: unknown key; did you mean 'gap_m'?"),
        (
            "[box-lorry",
            "[box-lory",
            "platoons.0.vehicles.0.preset: unknown name 'box-lory'; did you mean 'box-lorry'?",
        ),
        ("v2v-outage", "v2v-outtage", "events.0: unknown name 'v2v-outtage'; did you mean 'v2v-outage'?"),
        ("6000", "-6000", "platoons.0.vehicles.1.mass_kg: should be greater than or equal to 500, not -6000"),
        ("6000", ".nan", "platoons.0.vehicles.1.mass_kg: should be a finite number"),
        ("6000", "yes", "mass_kg: cannot be true"),
        ("6000", "6 t", "mass_kg: should be a valid number"),
        ("gap_m: 20", "gap_m: 20,5", "decimal comma"),
        ("6000", "16,000", "decimal comma"),
        ("duration_s: 60", "duration_s: 1:00", "cycle.duration_s: should be a valid integer"),
        (
            "6000}",
            "6000, battery_kwh: 80}",
            "battery_kwh is needed by the -electric presets, and only by them",
        ),
        ("name: trial", "seed: 1\nseed: 2", "line 2: broken YAML: 'seed' is given twice"),
        ("20}", "20", "line 6: broken YAML"),
        ("  - vehicles", "\t- vehicles", "line 4: broken YAML"),
        ("name: trial", "name: !!python/object/apply:os.getcwd []", "line 1: broken YAML"),
        ("name: trial", "step_s: 1", "step_s: 1 s is too coarse for platoons.0.controller"),
        ("name: trial", "format: 2", "format: "),
        ("constant_kmh: 80", "constant_kmh: 80, generate: fuzhou", "cycle: needs exactly one of"),
        ("constant_kmh: 80", "file: log.csv", "cycle: duration_s does not go with file"),
        ("at_s: 10", "at_s: 10, at_m: 5", "events.0: needs exactly one of at_s, at_m, per_hour"),
        ("at_s: 10", "at_s: 10, platoon: 1", "events.0.platoon: platoons are numbered 0 to 0"),
        ("v2v-outage", "cut-in, vehicle: 2", "events.0.vehicle: the platoon's trucks are numbered 0 to 1"),
        ("duration_s: 60", "duration_s: 1e9", "cycle.duration_s: should be less than or equal to 172800"),
        ("    controller", "    repeat: 6000\n    controller", "12,000 trucks are past the limit of 10,000"),
        (
            "60}\nplatoons:\n  - ",
            "172800}\nplatoons:\n  - repeat: 5000\n    ",
            "vehicle-steps, past the limit",
        ),
        (
            "60}\nplatoons:\n  - ",
            "172800}\nplatoons:\n  - repeat: 100\n    ",
            "record_every_s: the trace would",
        ),
        (CLEAN, "", "needs lines of the form"),
    ],
)
def test_bad_input_names_the_file_the_key_and_the_cause(tmp_path, old, new, message):
    with pytest.raises(wakeline.InputError) as refused:
        load(tmp_path, CLEAN.replace(old, new))
    assert message in str(refused.value) and "trial.yaml" in str(refused.value)
    assert len(str(refused.value).splitlines()) == 1


@pytest.mark.parametrize(
    ("call", "name", "text", "advice"),
    [
        ("run", "log.CSV", "time_s,speed_kmh", "cycle: {file: "),
        ("run", "study.yaml", "scenario: fuzhou-platoon", "wakeline sweep"),
        ("sweep", "fleet.yaml", CLEAN, "a study with scenario: "),
    ],
)
def test_a_file_of_another_kind_is_told_where_it_goes(tmp_path, call, name, text, advice):
    (tmp_path / name).write_text(text)
    with pytest.raises(wakeline.InputError, match=advice):
        getattr(wakeline, call)(tmp_path / name)


def test_aliases_cannot_blow_a_small_file_up(tmp_path):
    platoon = "&p {vehicles: [" + "box-lorry, " * 5000 + "]}"
    with pytest.raises(wakeline.InputError, match="past the limit"):
        load(tmp_path, f"cycle: {{constant_kmh: 80}}\nplatoons: [{platoon}{', *p' * 5000}]")


def test_a_scenario_is_frozen():
    with pytest.raises(ValueError, match="frozen"):
        wakeline.load_scenario("fuzhou-platoon").seed = 1


def test_changes_reach_through_short_forms_defaults_and_aliases():
    changes = parse_changes(
        ["platoons.0.vehicles.1.mass_kg=2e4", "v2v.loss=0.1", "platoons.*.controller.gap_m=30"]
    )
    scenario = wakeline.load_scenario("track-test", changes)
    assert [each.mass_kg for each in scenario.trucks] == [29_500, 20_000]
    assert (scenario.v2v.loss, scenario.platoons[0].controller.gap_m) == (0.1, 30)
    changed = wakeline.load_scenario(
        wakeline.load_scenario("cut-ins"), {"platoons.0.vehicles.2.preset": "box-lorry"}
    )
    assert [each.length_m for each in changed.trucks] == [16.5, 16.5, 7.9]


@pytest.mark.parametrize(
    ("change", "message"),
    [("seed", "key=value"), ("platoons.3.repeat=2", "list of 1"), ("cycle.generate.x=1", "single value")],
)
def test_a_bad_change_is_explained(change, message):
    with pytest.raises(wakeline.InputError, match=message):
        wakeline.load_scenario("fuzhou-platoon", parse_changes([change]))


def test_a_path_starts_from_the_file_or_the_shell_that_names_it(tmp_path, monkeypatch):
    (tmp_path / "shell").mkdir()
    (tmp_path / "shell" / "b.csv").touch()
    monkeypatch.chdir(tmp_path / "shell")
    content = "cycle: {file: a.csv}\nplatoons: [{vehicles: [box-lorry]}]"
    assert load(tmp_path, content).cycle.file == tmp_path / "a.csv"
    assert (
        load(tmp_path, content, **parse_changes(["cycle.file=b.csv"])).cycle.file
        == tmp_path / "shell" / "b.csv"
    )


@pytest.mark.parametrize("file", ["summary.json", "policy.json"])
def test_a_folder_of_results_does_not_hide_the_bundled_model_of_its_name(tmp_path, monkeypatch, file):
    (tmp_path / "highway").mkdir()
    (tmp_path / "highway" / file).touch()
    monkeypatch.chdir(tmp_path)
    assert (
        wakeline.load_scenario("fuzhou-platoon", parse_changes(["cycle.generate=highway"])).cycle.generate
        == "highway"
    )
    assert (
        load(tmp_path, "cycle: {generate: highway}\nplatoons: [{vehicles: [car]}]").cycle.generate
        == "highway"
    )


@pytest.mark.parametrize("name", examples())
def test_each_example_runs_is_stored_whole_and_fits_the_json_schema(name, tmp_path):
    scenario = wakeline.load_scenario(name)
    assert wakeline.simulate(scenario).collisions == 0
    assert load(tmp_path, scenario_yaml(scenario)).model_dump() == scenario.model_dump()
    for text in (examples()[name].read_text(), scenario_yaml(scenario)):
        jsonschema.validate(yaml.safe_load(text), json_schema())


def test_the_published_json_schema_is_current_and_catches_a_typo():
    published = json.loads((Path(__file__).parents[2] / "docs" / "scenario.schema.json").read_text())
    assert published == json_schema(), "run: wakeline schema > docs/scenario.schema.json"
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(yaml.safe_load(CLEAN.replace("mass_kg", "mas_kg")), published)


VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=5),
    lambda inner: (
        st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(["type", "preset", "x"]), inner)
    ),
    max_leaves=4,
)
KEYS = "seed step_s cycle cycle.towards platoons platoons.0 "
KEYS += "platoons.0.vehicles.0 platoons.0.controller v2v.rate_hz events drag"


@pytest.mark.parametrize("key", KEYS.split())
@given(value=VALUES)
def test_any_value_is_taken_or_refused_and_never_crashes(key, value):
    try:
        assert wakeline.load_scenario("fuzhou-platoon", {key: value}).truck_count == 3
    except wakeline.InputError as refused:
        assert key.split(".")[0] in str(refused)
