import re
import shutil
from textwrap import dedent

from playwright.sync_api import sync_playwright

from cli.running import BAD, GOOD, MIR, ROOT, TARGET, waitlens, write
from tools import needs


def drawing(text, name="k.s"):
    """Without the line about the target and the legend."""
    lines = waitlens("explain", write(name, text)).out.splitlines()
    return [line.rstrip() for line in lines[1:-2]]


def test_a_bar_runs_from_the_load_to_its_wait_and_then_to_its_use():
    assert drawing(GOOD.replace("  v_add", "  v_mov_b32 v4, v1\n  v_add")) == dedent("""\
             vmcnt  kernel on gfx942
        3  1 ●        global_load_dword v1, v[8:9], off
        4  2 │●       global_load_dword v2, v[10:11], off
        5    ┴┴─      s_waitcnt vmcnt(0)                   retires lines 3, 4
        6    ◆┊       v_mov_b32 v4, v1                     first use of line 3
        7     ◆       v_add_f32 v3, v1, v2                 first use of line 4
        8             s_endpgm""").split("\n")


def test_a_hazard_is_marked_on_the_bar_of_its_load():
    assert re.fullmatch(r"6    ◆✗ +v_add.* missing-wait: needs vmcnt\(0\)", drawing(BAD)[4])


def test_a_bar_follows_the_back_edge_of_a_loop():
    loop = "k:\n.Lloop:\ns_waitcnt vmcnt(0)\nglobal_load_dword v1, v[8:9], off\n"
    rows = drawing(f"{TARGET}{loop}s_cbranch_scc0 .Lloop\ns_endpgm\n")
    assert re.search(r"┴.* retires line 5", next(row for row in rows if "s_waitcnt" in row))


def test_a_bar_does_not_cross_into_a_block_that_its_path_skips():
    arms = "global_load_dword v1, v[8:9], off\ns_branch .Ljoin\n.Lelse:\ns_nop 0\n.Ljoin:\n"
    rows = drawing(f"{TARGET}k:\ns_cbranch_scc0 .Lelse\n{arms}s_waitcnt vmcnt(0)\ns_endpgm\n")
    assert "".join(row[6] for row in rows[1:]) == " ●╎  ╎┴ "


def test_a_full_counter_ends_the_oldest_bar():
    reads = "".join(f"ds_read_b32 v{number}, v0\n" for number in range(1, 17))
    rows = drawing(f"{TARGET}k:\n{reads}v_mov_b32 v20, v1\ns_endpgm\n")
    assert [row[6] for row in rows[15:18]] == ["│", "┴", "◆"]


def test_a_macro_has_a_row_for_each_instruction_and_marks_only_the_guilty_one():
    body = "ds_read_b32 v1, v0\nv_mov_b32 v5, 0\nv_mov_b32 v6, v1\n"
    rows = drawing(f"{TARGET}.macro m\n{body}.endm\nk:\nm\ns_endpgm\n")
    assert [(row.split()[0], "missing-wait" in row) for row in rows[1:4]] == [
        ("8", False),
        ("8", False),
        ("8", True),
    ]


def test_mir_shows_the_wait_that_the_pass_adds():
    (added,) = [row for row in drawing(MIR, "t.mir") if "+ " in row]
    assert re.search(
        r"┴.*\+ S_WAITCNT 3952 .*vmcnt\(0\) · added by the pass · retires line 8", added
    )


def test_in_mir_only_blocks_are_labels():
    assert [row.split()[-1] for row in drawing(MIR, "t.mir") if row.endswith(":")] == ["bb.0:"]


def test_a_crowded_spot_does_not_widen_its_lane():
    loads = "".join(f"global_load_dword v{number}, v[0:1], off\n" for number in range(10, 60))
    rows = drawing(f"{TARGET}k:\n{loads}s_waitcnt vmcnt(0)\ns_endpgm\n")
    assert rows[-3].split()[1:3] == ["50", "│" * 19 + "●"]


def test_unread_code_is_named_above_the_drawing():
    assert drawing(GOOD.replace("v[8:9]", "v[8:9"))[0].startswith("line 3: syntax-error: ")


def test_a_line_lists_what_is_pending():
    out = waitlens("explain", f"{write('k.s', BAD)}:5").out
    assert "vmcnt: 2 in flight" in out
    assert re.findall(r"(?m)^  (\d) +(\S+) +(v\d)", out) == [
        ("3", "vmcnt(1)", "v1"),
        ("4", "vmcnt(0)", "v2"),
    ]


def test_the_page_is_self_contained_and_keeps_names_as_text():
    page = waitlens("explain", write("<img src=x>.s", BAD), "--html").out
    assert "&lt;img src=x&gt;.s" in page
    assert not re.search(r"<img|https?:|url\(", page)


@needs("chromium")
def test_the_page_follows_and_moves_an_editors_cursor(tmp_path):
    waitlens("explain", ROOT / "examples/matmul.s", "--html", "page.html")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 800, "height": 400})
        page.add_init_script(
            "sent = []; acquireVsCodeApi = () => ({postMessage: m => sent.push(m)})"
        )
        page.goto((tmp_path / "page.html").as_uri())
        page.evaluate("postMessage({type: 'cursor', line: 77}, '*')")
        current = page.wait_for_selector(".row.current.hazard")
        assert 0 < current.bounding_box()["y"] < 400
        page.click('.row[data-line="76"] code')
        page.click(".bar.hazard circle")
        assert page.evaluate("sent") == [
            {"type": "ready"},
            {"type": "reveal", "line": 76},
            {"type": "reveal", "line": 58},
        ]
        for scheme, paper in (("light", "rgb(255, 255, 255)"), ("dark", "rgb(22, 24, 29)")):
            page.emulate_media(color_scheme=scheme)
            assert page.evaluate("getComputedStyle(document.body).backgroundColor") == paper


def test_the_page_never_replaces_another_source_file():
    first, second = write("a.s", GOOD), write("b.s", GOOD)
    assert waitlens("explain", "--html", first, second).status == 2
    assert first.read_text() == GOOD
