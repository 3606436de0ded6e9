import json
import shutil

import numpy as np
import pytest

from csijax import crossval
from csijax.auditing.audit import audit
from csijax.cli.main import main
from csijax.datasets import Dataset, prepare
from csijax.errors import InputError
from csijax.files import write_csv, write_json
from tests.datasets.files import amplitudes, write_amplitudes, write_manifest
from tests.quick_recipe import QUICK_RECIPE
from tests.reporting.made_up import made_up_run


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    """Cy has a trimmed copy of a file of Ann's, and Dee an exact one of Bob's."""
    source = tmp_path_factory.mktemp("audit")
    rows = ["path,subject,label,start,end"]
    for person in ("ann", "bob", "cy", "dee"):
        for label in ("sit", "walk"):
            write_amplitudes(source, f"{person}/{label}.csv")
            rows.append(f"{person}/{label}.csv,{person},{label},,")
    values = write_amplitudes(source, "ann/sit.csv")
    np.savetxt(source / "cy/sit.csv", 3 * values[100:], delimiter=",")
    shutil.copy(source / "bob/sit.csv", source / "dee/sit.csv")
    write_amplitudes(source, "long.csv", packets=900)
    (source / "empty.csv").touch()
    rows += ["long.csv,ann,sit,0,4", "long.csv,ann,sit,3,5", "long.csv,bob,walk,6,8"]
    manifest = write_manifest(source, *rows, "empty.csv,ann,sit,,")
    return prepare(source, source / "data", manifest=manifest, rate=100).path


@pytest.fixture
def check(data, tmp_path):
    def check(*rows, header="recording,split"):
        (tmp_path / "split.csv").write_text("\n".join([header, *rows]), encoding="utf-8")
        return audit(data, tmp_path / "split.csv")

    return check


def leaks(result):
    return {finding.kind: finding.cases for finding in result.leaks}


def test_without_a_split_the_same_packets_under_two_people_leak(data):
    result = audit(data)
    (identical,), (near,) = leaks(result)["identical"], leaks(result)["near_identical"]
    assert identical.recordings == {"bob, sit": ["bob/sit.csv"], "dee, sit": ["dee/sit.csv"]}
    assert near.recordings == {"ann, sit": ["ann/sit.csv"], "cy, sit": ["cy/sit.csv"]}
    assert near.what == "50% of the first is 100% of the second"
    (caution,) = result.cautions
    assert caution.summary == "captures that hold several people"
    assert caution.cases[0].recordings["bob"] == ["long.csv#6-8"]


def test_overlapping_segments_of_two_people_leak(tmp_path):
    write_amplitudes(tmp_path, "x.csv", packets=600)
    rows = ["path,subject,label,start,end", "x.csv,ann,sit,0,4", "x.csv,bob,sit,3,5"]
    prepare(tmp_path, tmp_path / "data", manifest=write_manifest(tmp_path, *rows), rate=100)
    (finding,) = audit(tmp_path / "data").findings
    assert (finding.kind, finding.severity, finding.cases[0].overlap) == ("windows", "leak", 0.5)


def test_copies_on_one_side_are_only_cautions(check):
    result = check("ann/sit.csv,train", "cy/sit.csv,train", "bob/sit.csv,test", "dee/sit.csv,test")
    assert not result.leaks
    assert {finding.kind for finding in result.cautions} == {"identical", "near_identical"}


@pytest.mark.parametrize(
    ("train", "test", "kind"),
    [
        ("ann/sit.csv", "ann/walk.csv", "people"),
        ("ann/sit.csv", "cy/sit.csv", "near_identical"),
        ("bob/sit.csv", "dee/sit.csv", "identical"),
        ("long.csv#0-4", "long.csv#6-8", "windows"),
    ],
)
def test_each_leak_names_its_files(check, train, test, kind):
    result = check(f"{train},train", f"{test},test")
    assert list(leaks(result)) == [kind]
    assert list(leaks(result)[kind][0].recordings.values()) == [[train], [test]]
    assert all(text in str(result) for text in (train, test, "Remedy:"))


@pytest.mark.parametrize(
    ("train", "test", "overlap"),
    [
        ("ann/sit.csv,0,1", "ann/sit.csv,0.75,1.75", 0.25),
        ("ann/sit.csv,0,100", "ann/sit.csv,75,175", 0.25),
        ("ann/sit.csv,0,0.30000000000000004", "ann/sit.csv,0.3,0.6", 0),
        ("ann/sit.csv#0-1,,", "ann/sit.csv#0.5-1.5,,", 0.5),
        ("ann/sit.csv,,", "ann/sit.csv,,", 1),
        ("long.csv#0-4,,", "long.csv#3-5,,", 0.5),
        ("long.csv,0,2", "long.csv,1,3", 0.5),
    ],
)
def test_overlap_is_measured(check, train, test, overlap):
    result = check(f"{train},train", f"{test},test", header="recording,start,end,split")
    assert [case.overlap for case in leaks(result)["windows"]] == [overlap]


@pytest.mark.parametrize(
    ("sides", "severity"),
    [
        ("Training val test", "caution"),
        ("train test val", "leak"),
        ("val test train", "leak"),
        ("train val train", "leak"),
        ("0 1 2", "leak"),
        ("train TRAINING test", None),
        ("train unused test", None),
    ],
)
def test_what_two_sides_sharing_a_person_means(check, sides, severity):
    names = ["ann/sit.csv", "ann/walk.csv", "bob/walk.csv"]
    result = check(*map(",".join, zip(names, sides.split(), strict=True)))
    assert {f.kind: f.severity for f in result.findings}.get("people") == severity


def test_folds_are_checked_one_by_one(check):
    names = ["ann/sit.csv", "ann/walk.csv", "bob/walk.csv"]
    rows = [
        f"{name},{'test' if name.startswith(tested) else 'train'},{fold}"
        for fold, tested in enumerate(["ann", "bob", "ann/sit"])
        for name in names
    ]
    assert not check(*rows[:6], header="recording,split,fold").leaks
    (case,) = leaks(check(*rows, header="recording,split,fold"))["people"]
    assert case.folds == ["2"]


def test_a_fold_column_that_only_numbers_parts_hides_no_leak(check):
    rows = ["ann/sit.csv,train,1", "bob/walk.csv,test,1", "ann/walk.csv,test,2"]
    assert "people" in leaks(check(*rows, "cy/walk.csv,train,2", header="recording,split,fold"))


@pytest.mark.parametrize(
    "typed", ["ANN\\Walk.csv", "./ann/walk.csv", "C:\\my data\\ann\\walk.csv", "ann/walk"]
)
def test_names_may_be_typed_in_other_ways(check, typed):
    result = check(f"{typed} ;Test", "", "ann/sit.csv;train", header="\ufeffMy split\nFile;Split")
    (case,) = leaks(result)["people"]
    assert case.recordings == {"test": ["ann/walk.csv"], "train": ["ann/sit.csv"]}


def test_a_file_that_prepare_left_out_is_a_caution(check):
    result = check("ann/walk.csv,train", "bob/walk.csv,test", "empty.csv,test")
    (finding,) = (finding for finding in result.cautions if finding.kind == "unchecked")
    assert finding.cases[0].recordings == {"file": ["empty.csv"]}


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("eve/walk.csv,test", "line 3: the dataset has no recording 'eve/walk.csv'"),
        ("walk.csv,test", "line 3: 'walk.csv' could be ann/walk.csv or bob/walk.csv"),
        ("bob/walk.csv,", "line 3 has no split"),
        (",test", "line 3 has no recording"),
        ("bob/walk.csv,train", "has only train rows"),
        ("bob/walk.csv,test,2,1", "line 3: the end, 1, is not after"),
        ("long.csv,test,100,200", "line 3: 100-200 lies in no segment of long.csv"),
    ],
)
def test_a_table_that_cannot_be_checked_is_refused(check, row, message):
    with pytest.raises(InputError, match=message):
        check("ann/walk.csv,train", row, header="recording,split,start,end")


@pytest.mark.parametrize(
    ("header", "message"),
    [("recording,set", "missing: split"), ("recording,split,start", "'start' but not 'end'")],
)
def test_a_missing_column_is_named(check, header, message):
    with pytest.raises(InputError, match=message):
        check("ann/walk.csv,train", header=header)


def test_a_real_run_passes_and_keeps_its_findings(tiny_data, tiny_run, tmp_path, data):
    for name in ("results.json", "folds.csv"):
        shutil.copy(tiny_run / name, tmp_path)
    result = audit(tiny_data, workdir=tmp_path)
    assert "split by subject" in result.checked[1]
    assert not result.findings
    assert json.loads((tmp_path / "audit.json").read_text())["has_leak"] is False
    with pytest.raises(InputError, match="a run on other data"):
        audit(data, workdir=tmp_path)


@pytest.mark.parametrize(
    ("tested", "train", "left_out", "kinds"),
    [
        (["cy/walk.csv"], ["ann"], {"cy/sit.csv": "ann/sit.csv"}, []),
        (["cy/walk.csv", "cy/sit.csv"], ["ann"], {}, ["near_identical"]),
        (["cy/walk.csv"], ["cy"], {}, ["people"]),
    ],
)
def test_an_old_run_leaks_only_through_what_it_scored(
    data, tmp_path, tested, train, left_out, kinds
):
    results = made_up_run(tmp_path, data_fingerprint=Dataset(data).fingerprint, left_out=left_out)
    results["folds"] = [results["folds"][0] | {"train": train, "test": ["cy"]}]
    write_json(tmp_path / "results.json", results)
    write_csv(tmp_path / "predictions.csv", [{"recording": name, "fold": 0} for name in tested])
    assert list(leaks(audit(data, workdir=tmp_path))) == kinds


def test_the_exit_code_tells_a_leak_from_none_and_from_bad_input(data, tiny_data, tmp_path, capsys):
    main(["audit", f"--data={tiny_data}"])
    assert capsys.readouterr().out.endswith("Found no leak and no caution.\n")
    with pytest.raises(SystemExit, match=r"^1$"):
        main(["audit", f"--data={data}", f"--workdir={tmp_path}/new", "--json"])
    printed = json.loads(capsys.readouterr().out)
    assert printed == json.loads((tmp_path / "new/audit.json").read_text())
    assert [finding["severity"] for finding in printed["findings"]] == ["leak", "leak", "caution"]
    with pytest.raises(SystemExit, match=r"^2$"):
        main(["audit", f"--data={tmp_path}"])
    assert "is not a prepared dataset" in capsys.readouterr().err


def test_a_users_file_is_never_overwritten(data, tmp_path):
    (tmp_path / "audit.json").write_text('{"mine": 1}')
    with pytest.raises(InputError, match="was not written by csijax"):
        audit(data, workdir=tmp_path)
    assert (tmp_path / "audit.json").read_text() == '{"mine": 1}'
    assert audit(data, workdir=tmp_path / "new") == audit(data, workdir=tmp_path / "new")


@pytest.mark.parametrize(
    ("options", "found"),
    [
        ({"split": "room"}, {"people": "caution"}),
        ({"split": "room=a"}, {"people": "caution"}),
        ({"split": "subject,room"}, {}),
        ({"split": "room", "target": "subject"}, {}),
        ({"split": "random-recording"}, {"people": "leak"}),
        ({"split": "part=test"}, {"people": "leak"}),
    ],
)
def test_shared_people_leak_unless_a_run_holds_out_something_else(tmp_path, options, found):
    people, labels, rooms = np.array(np.meshgrid(["ann", "bob"], ["sit", "walk"], ["a", "b"] * 2))
    data = Dataset.from_arrays(
        [amplitudes(24, seed) for seed in range(16)],
        *(labels.ravel(), people.ravel(), 8),
        room=rooms.ravel(),
        part=["train", "train", "test", "test"] * 4,
    )
    crossval(data, tmp_path, QUICK_RECIPE, **options)
    assert {f.kind: f.severity for f in audit(data, workdir=tmp_path).findings} == found


def test_windows_of_nobody_in_blocks_of_time_are_cautions(tmp_path):
    for seed, label in enumerate(["empty", "full"]):
        np.save(tmp_path / f"{label}.npy", amplitudes(400, seed))
    data = prepare(tmp_path, tmp_path / "data", pattern="{label}.npy", rate=8, window=2)
    alone = audit(data)
    assert "nobody named" in alone.checked[0]
    assert [case.what for finding in alone.findings for case in finding.cases] == [
        "empty has only the capture 'empty.npy'",
        "full has only the capture 'full.npy'",
    ]
    crossval(data, tmp_path / "run", QUICK_RECIPE, split="time-blocks")
    result = audit(data, workdir=tmp_path / "run")
    assert not result.leaks
    assert [finding.kind for finding in result.cautions] == ["windows", "narrow_class"]
