"""Each program rebuilt from a public bug report is flagged at the lines that PyTorch shows, and its fix is clean."""

import json
from pathlib import Path

import pytest

FOLDERS = {
    path.parent.name: path.parent
    for path in sorted((Path(__file__).parent.parent / "pytorch").glob("**/cases/*/expected.json"))
}
RULES = {
    "ddp_buffer_broadcast": "GW001",
    "optimizer_step": "GW002",
    "inplace_op": "GW003",
    "running_stats_update": "GW004",
    "untracked_write": "GW003",
    "unreduced_gradients": "GW005",
    "freed_graph": "GW006",
    "rank_divergence": "GW007",
    "ready_twice": "GW008",
}
OUT_OF_SIGHT = {
    "backward-scales-saved-gradient",  # a custom Function's backward is not followed
    "fused-loss-overwrites-input",  # nor is a write through NumPy
    "margin-head-outside-ddp",  # a parameter outside all wrappers may be meant to differ by rank, so it is a note
}
EXPECTED = {name: json.loads((folder / "expected.json").read_text()) for name, folder in FOLDERS.items()}
PREDICTABLE = [name for name, case in EXPECTED.items() if case["cause"] in RULES and name not in OUT_OF_SIGHT]


def checked(gradwatch, path, version):
    result = gradwatch("check", "--format", "json", "--torch", version, path.name, cwd=path.parent)
    assert result.returncode in (0, 1), result.stdout + result.stderr
    return json.loads(result.stdout)


@pytest.mark.parametrize("version", ["1.13", "2.13"])
@pytest.mark.parametrize("name", PREDICTABLE)
def test_the_fault_is_found_where_it_raises_or_harms(gradwatch, name, version):
    case = EXPECTED[name]
    findings = checked(gradwatch, FOLDERS[name] / "train.py", version)["findings"]
    if not (case["torch"][version] or case["torch"]["2.13"])["raises"] and not case["gradient_wrong_if_unchecked"]:
        assert findings == []
        return
    assert {finding["rule"] for finding in findings} == {RULES[case["cause"]]}
    lines = {site: case[f"{site}_line"] for site in ("saved", "write", "backward") if case[f"{site}_line"]}
    if case["cause"] in ("running_stats_update", "freed_graph"):
        lines = {"backward": lines["backward"]}  # the finding names the whole forward, or any op that was freed
    assert lines in [{site: finding[site] and finding[site]["line"] for site in lines} for finding in findings]


@pytest.mark.parametrize("name", EXPECTED)
def test_the_fixed_program_is_clean_and_wholly_checked(gradwatch, name):
    report = checked(gradwatch, FOLDERS[name] / "fixed.py", "1.13")  # it raises wherever a later version does
    assert report["findings"] == []
    assert report["coverage"]["checked"] == report["coverage"]["backward_calls"] > 0
