"""Guards the README's scores: its two commands on a real set, with the default recipe in full."""

import json

from csijax.cli.main import main

# Two points below the README's figure, which is about twice what seeds and rounding move it by.
FLOOR = 0.89


def test_the_default_recipe_recognises_new_people_in_csi_har(real_data, tmp_path):
    pattern = "{label}/user_{subject}_sample_*_A.csv"
    data, run = tmp_path / "data", tmp_path / "run"
    main(["prepare", f"{real_data}/csi-har", "--pattern", pattern, "--rate=200", f"--out={data}"])
    main(["crossval", f"--data={data}", f"--workdir={run}"])
    results = json.loads((run / "results.json").read_text())
    assert (results["count"], results["leaky"]) == (393, False)
    assert results["macro_f1"] > FLOOR
