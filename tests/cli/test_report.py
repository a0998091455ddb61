"""The HTML report, as a real browser lays it out."""

import html
import json
import re
import shutil
import subprocess

import pytest
from traces import on_small_disk

MARKUP_NAME = "</h2><img src=x onerror=\"document.title='run'\"><script>document.title='run'</script>&amp;"

# The report forbids scripts, so this page measures it from outside a frame.
PROBE = """<!DOCTYPE html><iframe src="report.html" width="1240" height="900" onload="
const page = this.contentDocument;
const box = (element) => element.getBoundingClientRect();
const marks = (lane) => [...lane.querySelectorAll('.key')].map((mark) => ({
    text: mark.querySelector('b').innerText + ' ' + mark.querySelector('i').innerText,
    colour: getComputedStyle(mark.querySelector('i')).backgroundColor,
    left: box(mark).left, right: box(mark).right, width: box(mark).width}));
document.querySelector('pre').textContent = JSON.stringify({
    title: page.title,
    text: page.body.innerText,
    width: page.documentElement.scrollWidth,
    active: page.querySelectorAll('script, img, link, iframe, [src], [href]').length,
    lanes: [...page.querySelectorAll('.lane')].map((lane) => ({marks: marks(lane), edge: box(lane.parentNode).right})),
    heading: page.querySelector('h1').innerText,
    cards: [...page.querySelectorAll('.ranks > div')].map((card) => ({
        text: card.innerText, top: box(card).top, colour: getComputedStyle(card).borderTopColor})),
    history: [...page.querySelectorAll('.history tr')].map((row) => row.innerText),
    sites: [...page.querySelectorAll('code.site')].map((line) => line.textContent)});
"></iframe><pre></pre>"""


@pytest.fixture
def view(gradwatch, tmp_path):
    browser = shutil.which("chromium") or shutil.which("google-chrome")
    if not browser:
        pytest.skip("Chromium is not installed")

    def render():
        assert gradwatch("report", "-o", "report.html").returncode == 0
        (tmp_path / "probe.html").write_text(PROBE)
        flags = ["--headless", "--no-sandbox", "--disable-gpu", "--allow-file-access-from-files", "--dump-dom"]
        offline = ["--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND", "--no-proxy-server"]
        command = [browser, *flags, *offline, f"--user-data-dir={tmp_path}/profile", (tmp_path / "probe.html").as_uri()]
        dom = subprocess.run(command, capture_output=True, text=True, timeout=300, check=True).stdout
        return json.loads(html.unescape(re.search(r"<pre>(.*)</pre>", dom, re.DOTALL)[1]))

    return render


def test_each_rank_shows_the_save_the_write_and_the_backward_in_order(build, gradwatch, view):
    gradwatch("run", "-n", "2", "--", build("two_views").path)
    page = view()
    assert len(page["lanes"]) == 2
    for lane in page["lanes"]:
        saved, written, needed = lane["marks"]
        assert [mark["text"] for mark in lane["marks"]] == ["saved v2", "written v3", "needed v3"]
        assert 0 < saved["left"] < saved["right"] <= written["left"] < written["right"] <= needed["left"]
        assert needed["right"] <= lane["edge"] + 1
        assert len({mark["colour"] for mark in lane["marks"]}) == 3
    assert page["width"] <= 1240
    assert [re.search(r"@\w+", line)[0] for line in page["sites"]] == ["@forward", "@write", "@backward"]
    assert any(row.split() == ["0", "3", "ddp_buffer_broadcast", "two_views.c:15"] for row in page["history"])
    assert "SyncBatchNorm" in page["text"]


def test_a_large_trace_gives_a_small_page_on_which_names_stay_text(ranks, view, tmp_path):
    ranks.record(world_size=20, RUN_ID="job", steps=3000, writes=20, watched=3000, conflict_at=2999, name=MARKUP_NAME)
    page = view()
    assert (tmp_path / "report.html").stat().st_size < 50_000
    assert f"{MARKUP_NAME} [8, 3] is at version 3001; expected version 3000" in page["text"]
    assert (page["title"], page["active"]) == ("gradwatch job", 0)
    assert page["heading"] == "A write made gradients wrong."
    assert "4 more ranks are not drawn" in page["text"]


def test_a_report_that_cannot_be_written_is_an_error_that_harms_nothing(ranks, gradwatch):
    ranks.record()
    assert "No such file or directory" in gradwatch("report", "-o", "absent/report.html").stderr
    assert "would overwrite the database" in gradwatch("report", "-o", "gradwatch.db").stderr
    assert gradwatch("explain").returncode == 0


def test_a_full_disk_leaves_the_earlier_report(ranks, build_dir, tmp_path):
    ranks.record(conflict_at=1)
    script = 'echo earlier > disk/r.html; "$@" report -o disk/r.html; ls disk; cat disk/r.html'
    result = on_small_disk(tmp_path, "8k", script, build_dir / "bin" / "gradwatch")
    assert "No space left on device" in result.stderr
    assert result.stdout == "r.html\nearlier\n"


def test_ranks_that_hang_or_drift_stand_side_by_side(ranks, view):
    ranks.record(world_size=2, RUN_ID="job", stuck=1, checksums=1, drift_from=4, drift_to=10)
    cards = view()["cards"]
    assert [card["text"].split()[2] for card in cards] == ["broadcast", "barrier", f"{4:016x}", f"{4 + 2**32:016x}"]
    for left, right in (cards[:2], cards[2:]):
        assert left["top"] == right["top"]
        assert left["colour"] != right["colour"]
