"""Users' declarations: of functions whose source is absent, and of another framework."""

import json

import pytest
from analysis import CASES, check, expected_lines, reported_lines

OTHER_API = """\
typedef struct net net;
typedef struct array array;
typedef struct { int workers; _Bool mirror_state; } replica_config;
net *zz_dense(int width);
net *zz_norm(int width);
net *zz_chain(int count, net **layers);
int zz_replicate(net **out, net *model, const replica_config *config);
array *zz_noise(void);
array *zz_apply(array *x, net *model);
array *zz_plus(array *a, array *b);
void zz_differentiate(array *loss);

static void train(const replica_config *config, int faulty) {
    net *layers[] = {zz_dense(4), zz_norm(4)}, *model;
    if (zz_replicate(&model, zz_chain(2, layers), config) != 0) {
        return;
    }
    array *first = zz_apply(zz_noise(), model);
    if (faulty) {
        zz_differentiate(zz_plus(first, zz_apply(zz_noise(), model))); // expect: GW001
    } else {
        zz_differentiate(zz_plus(first, zz_apply(zz_noise(), model)));
    }
}

int main(void) {
    train(&(replica_config){.workers = 2}, 0);
    train(0, 1);
}
"""
OTHER_EFFECTS = {
    "zz_dense": {"do": "call", "function": "gw_nn_linear", "with": [0, 0, None]},
    "zz_norm": {
        "do": "layer",
        "buffers": {"mean": True},
        "forward": {"do": "compute", "inputs": "input", "saves": ["input", "mean"]},
    },
    "zz_chain": {"arguments": ["count", "layers"], "do": "module", "children": "layers[count]"},
    "zz_replicate": {
        "arguments": ["out", "model", "config"],
        "fields": {"config.mirror_state": True},
        "effects": [
            {"do": "wrap", "of": "model", "broadcast_buffers": "config.mirror_state"},
            {"do": "store", "into": "out", "value": "result"},
        ],
        "returns": 0,
    },
    "zz_noise": {"do": "compute"},
    "zz_apply": {"arguments": ["x", "model"], "do": "forward", "of": "model", "inputs": "x"},
    "zz_plus": {"like": "gw_add"},
    "zz_differentiate": {"arguments": ["loss"], "do": "backward", "of": "loss"},
}


def configure(folder, effects):
    (folder / "gradwatch.json").write_text(json.dumps({"effects": effects}))


def test_another_frameworks_api_is_checked_from_its_declarations(gradwatch, tmp_path):
    (tmp_path / "train.c").write_text(OTHER_API)
    assert check(gradwatch, "train.c")["findings"] == []
    configure(tmp_path, OTHER_EFFECTS)
    report = check(gradwatch, "train.c")
    assert reported_lines(report) == expected_lines(OTHER_API)
    (finding,) = report["findings"]
    assert finding["tensor"] == "1.mean"
    assert finding["fixes"]
    assert not any(fix["edits"] for fix in finding["fixes"])


def test_declaring_absent_functions_turns_notes_into_findings(gradwatch, tmp_path):
    (tmp_path / "unseen.c").write_text((CASES / "unseen.c").read_text())
    effects = {
        "pretrained": {"do": "call", "function": "gw_nn_batch_norm", "with": [0, None]},
        "adjust": {},
        "log_tensor": {},
        "contrastive_loss": {"like": "gw_mse_loss"},
    }
    configure(tmp_path, effects)
    report = check(gradwatch, "unseen.c", "--", f"-I{CASES}")
    assert [finding["rule"] for finding in report["findings"]].count("GW001") == 5
    assert ["did not see this one" in note["message"] for note in report["notes"]] == [True, True]


@pytest.mark.parametrize(
    ("declaration", "complaint"),
    [
        ([], "a declaration is an object"),
        ({"do": "explode"}, '"do" must be one of: compute, view'),
        ({"do": "forward", "of": "model", "inputs": 0}, '"model" is not among its arguments'),
        ({"arguments": ["m"], "do": "forward", "of": "m"}, '"forward" needs "inputs"'),
        ({"do": "compute", "save": 0}, '"compute" takes no "save"'),
        ({"argument": ["x"]}, 'unexpected key "argument"'),
        ({"like": "helper"}, "declared earlier"),
        ({"do": "call", "function": "gw_add", "with": [0]}, "gw_add takes 2 arguments"),
        ({"arguments": ["x"], "returns": "x[", "fields": {}}, "is not name, !name"),
        ({"do": "set", "property": "rank", "value": 1}, '"rank" cannot be set'),
        ({"arguments": [f"a{n}" for n in range(40)]}, "more than 32 names"),
    ],
)
def test_a_bad_declaration_is_named_with_its_fault(gradwatch, tmp_path, declaration, complaint):
    (tmp_path / "train.c").write_text("int main(void) { return 0; }\n")
    configure(tmp_path, {"helper": declaration})
    result = gradwatch("check", "train.c")
    assert result.returncode == 2
    assert "the effects of helper" in result.stderr
    assert complaint in result.stderr
