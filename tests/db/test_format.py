"""The format's version, and files that are not ours."""

import random
import subprocess

import pytest
from traces import rows, value

SITES = "saved_file saved_line forward_file forward_line write_file write_line backward_file backward_line"
WRITES = "run rank seq step tensor_id model tensor shape version bumped cause file line"
PUBLIC_VIEWS = {
    "runs": "run command started_at world_size device status",
    "writes": WRITES,
    "version_bumps": WRITES,
    "events": "run rank seq step kind model name bytes file line",
    "conflicts": f"run rank seq step rule tensor_id model tensor shape expected_version actual_version harm {SITES}",
    "findings": f"rule message tensor {SITES}",
    "diagnoses": f"run rule status {SITES}",
}
COMMANDS = [["explain"], ["query", "runs"], ["report", "-o", "r.html"], ["merge"], ["remove", "--keep", "0"]]


def test_the_public_views_have_their_columns(ranks, gradwatch):
    gradwatch("merge")
    for view, columns in PUBLIC_VIEWS.items():
        present = [name for (name,) in rows(ranks.db, "SELECT name FROM pragma_table_info(?)", view)]
        assert present[: len(columns.split())] == columns.split()


def test_views_that_lack_a_newer_cause_are_made_anew(ranks, gradwatch):
    ranks.record()
    gradwatch("merge")
    rows(ranks.db, "DROP VIEW _causes")
    rows(ranks.db, "CREATE VIEW _causes (id, name) AS VALUES (1, 'ddp_buffer_broadcast')")
    assert "optimizer_step" in gradwatch("query", "causes").stdout


def make_newer(database):
    rows(database, "PRAGMA user_version = 999")
    return "newer gradwatch"


def make_foreign(database):
    database.unlink()
    rows(database, "CREATE TABLE recipes (name)")
    return "not a gradwatch database"


def make_text(database):
    database.write_text("Some notes that must not be lost.\n" * 40)
    return "not a gradwatch database"


def make_one_byte(database):
    database.write_text("x")
    return "not a gradwatch database"


def make_truncated(database):
    database.write_bytes(database.read_bytes()[:20000])
    return "damaged"


def make_damaged_inside(database):
    page = value(database, "SELECT rootpage FROM sqlite_master WHERE name = 'segment_by_pattern'")
    with database.open("r+b") as file:
        file.seek((page - 1) * 4096)
        file.write(b"\xff" * 4096)
    return "damaged"


@pytest.mark.parametrize(
    "spoil", [make_newer, make_foreign, make_text, make_one_byte, make_truncated, make_damaged_inside]
)
def test_a_file_that_we_cannot_use_is_refused_and_left_untouched(spoil, ranks, gradwatch, tmp_path):
    ranks.record()
    gradwatch("merge")
    cause = spoil(ranks.db)
    before = ranks.db.read_bytes()
    for command in [*COMMANDS, ["run", "--", "touch", "started"]]:
        result = gradwatch(*command)
        assert (result.returncode, result.stdout) == (2, ""), command
        assert cause in result.stderr
        assert "gradwatch.db" in result.stderr
    assert cause in ranks.start().communicate()[1]
    assert ranks.db.read_bytes() == before
    assert [path.name for path in tmp_path.iterdir()] == ["gradwatch.db"]


def test_a_foreign_file_with_a_pending_log_is_left_untouched(ranks, gradwatch):
    script = [".dbconfig no_ckpt_on_close on", "PRAGMA journal_mode = WAL", "CREATE TABLE recipes (name)"]
    subprocess.run(["sqlite3", ranks.db, *script], check=True, capture_output=True)
    before = ranks.db.read_bytes()
    assert "not a gradwatch database" in gradwatch("explain").stderr
    assert ranks.db.read_bytes() == before


def test_nothing_is_merged_into_a_large_file_with_a_damaged_page(ranks, gradwatch):
    ranks.record(steps=300, writes=100, irregular=1)
    gradwatch("merge")
    content = bytearray(ranks.db.read_bytes())
    content[-8192:-4096] = b"\xff" * 4096
    ranks.db.write_bytes(content)
    ranks.record()
    result = gradwatch("explain")
    assert result.returncode == 2
    assert "damaged" in result.stderr
    assert ranks.db.read_bytes() == content
    assert len(ranks.files()) == 1


def test_random_damage_never_crashes_a_command(ranks, gradwatch):
    ranks.record(world_size=2, RUN_ID="job", conflict_at=5, watched=8)
    gradwatch("merge")
    original = ranks.db.read_bytes()
    used = [at for at, byte in enumerate(original) if byte and at >= 4096]
    generator = random.Random(1)
    for attempt in range(40):
        content = bytearray(original)
        for at in generator.sample([at for at in used if at % 4096 > 3600], 4):
            content[at] = generator.choice([0, 1, 8, 9, 13, 127, 255])
        ranks.db.write_bytes(content)
        result = gradwatch(*COMMANDS[attempt % 2 * 2])
        assert result.returncode in (0, 2), (attempt, result.stderr)


def test_a_missing_database_is_named_and_not_created(gradwatch, tmp_path):
    result = gradwatch("explain", "--db", "absent.db")
    assert result.returncode == 2
    assert "absent.db: No such file or directory" in result.stderr
    assert not list(tmp_path.iterdir())
