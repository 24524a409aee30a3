"""The packaged extension, in code-server, through Chromium."""

import json
import re
import shutil
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

from editors.code_server import CHROMIUM_FLAGS, EXTENSION, Window, package, serving
from mir.samples import DUMP, IR_TEST
from server.lsp_client import PATIENCE
from server.samples import KERNEL, LOOPING, MIR, WITH_INCLUDES, X86
from tools import needs
from waitlens_engine.base.findings import SEVERITIES

expect.set_options(timeout=PATIENCE * 1000)
FUNCTION = MIR[MIR.index("---") :].replace("    S_WAITCNT_soft 3952\n", "")
MANY = MIR[: MIR.index("---")] + "".join(FUNCTION.replace("copy", f"f{n}") for n in range(12))
in_browser = needs("code-server", "chromium", "npm")
LENS_ABOVE = """name => {
  const line = [...document.querySelectorAll(".view-line")].find(l => l.textContent.includes(name));
  const { top, height } = line.getBoundingClientRect();
  const boxes = [...document.querySelectorAll(".codelens-decoration a")]
    .map(lens => lens.getBoundingClientRect())
    .filter(box => box.width && box.top < top && top - box.top < 2 * height);
  return boxes.length && [boxes[0].left + 5, boxes[0].top + boxes[0].height / 2];
}"""


@pytest.fixture(scope="module")
def vsix(tmp_path_factory):
    return package(tmp_path_factory.mktemp("extension"))


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=shutil.which("chromium"), args=CHROMIUM_FLAGS)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("kernels")
    files = {"add.s": KERNEL, "fix.s": KERNEL, "copy.mir": MIR, "fix.mir": MIR, "x86.s": X86}
    files |= WITH_INCLUDES | {"new.s": "", "llc.txt": DUMP, "test.ll": IR_TEST, "many.mir": MANY}
    files |= {"wide.s": KERNEL.replace("v3, v1, v2", "v3, v1, v2" + " mul:2" * 20)}
    files |= {"loop.s": LOOPING, "checked.mir": MIR.replace("- %s", "- %s | FileCheck %s", 1)}
    for name, text in files.items():
        (folder / name).write_text(text)
    return folder


@pytest.fixture(scope="class")
def window(vsix, browser, folder, environment, tmp_path_factory):
    data = tmp_path_factory.mktemp("data")
    with serving(vsix, data, environment) as address, new_page(browser) as page:
        window = Window(page, address, folder / "add.s")
        expect(window.status_bar).to_contain_text("gfx942")
        yield window


def new_page(browser):
    page = browser.new_page(viewport={"width": 1400, "height": 800})
    page.set_default_timeout(PATIENCE * 1000)
    return page


def expect_diff(window, removed, added):
    diff = window.page.locator(".monaco-diff-editor.side-by-side")
    expect(diff.locator(".original .view-lines").first).to_contain_text(removed)
    expect(diff.locator(".modified .view-lines").first).to_contain_text(added)
    expect(diff.locator(".modified .view-lines").first).not_to_contain_text(removed)


@in_browser
class TestAtWork:
    def test_assembly_has_a_diagnostic_a_hint_a_hover_and_a_fix(self, window):
        window.open("fix.s")
        expect(window.page.locator(".squiggly-error")).to_have_count(1)
        expect(window.line("v[10:11]")).to_contain_text("vmcnt 2")
        window.see_hover("v_add_f32", "global_load_dword → v2")
        window.apply_action("v_add_f32", "vmcnt(0)")
        expect(window.line("s_waitcnt vmcnt(0)")).to_contain_text("retires v1, v2")
        expect(window.page.locator(".squiggly-error")).to_have_count(0)
        window.revert()

    def test_mir_has_a_diagnostic_a_hint_a_hover_and_a_fix(self, window):
        window.open("fix.mir")
        expect(window.page.locator(".squiggly-info")).to_have_count(1)
        expect(window.page.locator(".squiggly-inline-unnecessary").first).to_contain_text("S_WAIT")
        expect(window.line("V_MOV_B32")).to_contain_text("+ vmcnt(0)")
        window.see_hover("V_MOV_B32", "GLOBAL_LOAD_DWORD")
        window.apply_action("V_MOV_B32", "all of copy")
        expect(window.line("S_WAITCNT 3952")).to_contain_text("retires $vgpr2")
        expect(window.code).not_to_contain_text("S_WAITCNT_soft")
        window.revert()

    def test_the_command_opens_the_diff_of_assembly(self, window):
        window.open("add.s")
        window.run("waitlens: Show Wait Changes as a Diff")
        expect_diff(window, "s_waitcnt vmcnt(1)", "s_waitcnt vmcnt(0)")

    def test_the_lens_opens_the_diff_of_mir(self, window):
        window.open("copy.mir")
        window.page.locator(".codelens-decoration a", has_text="1 added, 1 removed").click()
        expect_diff(window, "S_WAITCNT_soft", "S_WAITCNT 3952")

    def test_a_kernel_is_claimed_as_it_is_typed(self, window):
        window.open("new.s")
        window.code.click()
        window.page.keyboard.type("global_load_dword v1, v8, s2 ;\n")
        expect(window.status_bar).to_contain_text("AMDGPU Assembly")
        window.page.keyboard.type("v_mov_b32 v2, v1 ;")
        expect(window.page.locator(".squiggly-error").first).to_be_attached()
        window.revert()

    def test_unsaved_edits_to_an_include_of_symbols_reach_its_root(self, window):
        window.open("counted.s")
        expect(window.line("s_waitcnt")).to_contain_text("retires v1, v2")
        window.open_beside("counts.inc")
        expect(window.status_bar).to_contain_text("AMDGPU Assembly")
        window.click_on(".set")
        window.press("End", "Backspace", "1")
        window.go_to_tab("counted.s")
        expect(window.page.locator(".squiggly-error")).to_have_count(1)
        window.go_to_tab("counts.inc")
        window.revert()

    @pytest.mark.parametrize("steps_back", [1, 2, 6])
    def test_completion_replaces_the_whole_count(self, window, steps_back):
        window.open("fix.s")
        expect(window.line("s_waitcnt")).to_contain_text("retires")
        window.click_on("s_waitcnt")
        window.press("End", *["ArrowLeft"] * steps_back, "Control+Space")
        window.page.locator(".suggest-widget .focused", has_text="what the next use").wait_for()
        window.press("Enter")
        expect(window.line("s_waitcnt")).to_contain_text("s_waitcnt vmcnt(0) retires v1, v2")
        window.revert()

    def test_a_register_in_flight_is_underlined_and_a_label_can_be_renamed(self, window):
        window.open("fix.s")
        expect(window.line("v_add_f32").locator(".mtku")).to_have_text(["v2"])
        window.click_on(".globl")
        window.press("End", "F2")
        window.page.locator(".rename-box input:focus").fill("sum")
        window.press("Enter")
        expect(window.line("sum:")).to_be_visible()
        window.revert()

    def test_a_loop_is_renumbered_and_checks_are_updated(self, window):
        window.open("loop.s")
        window.apply_action("v_mov_b32 v6", "waits of this loop")
        expect(window.line("s_waitcnt vmcnt(1)")).to_contain_text("v3")
        window.revert()
        window.open("checked.mir")
        window.apply_action("V_MOV_B32", "checks of the file")
        expect(window.code).to_contain_text("CHECK-NEXT: S_WAITCNT 3952")
        window.revert()

    def test_a_hidden_diff_catches_up_and_names_its_processor(self, window):
        window.open("copy.mir")
        window.run("waitlens: Show Wait Changes as a Diff")
        expect_diff(window, "S_WAITCNT_soft", "S_WAITCNT 3952")
        window.go_to_tab("copy.mir")
        window.click_on("S_ENDPGM")
        window.press("End", "Backspace", "7")
        window.go_to_tab("after the pass on gfx900")
        expect_diff(window, "S_WAITCNT_soft", "S_ENDPGM 7")
        window.go_to_tab("copy.mir")
        window.status_bar.get_by_text("gfx900 (1 of 2)").click()
        window.pick("gfx1100")
        expect(window.status_bar).to_contain_text("gfx1100")
        window.go_to_tab("after the pass on gfx900")
        expect(window.page.locator(".tab")).to_have_text(["copy.mir", re.compile("on gfx1100")])
        expect_diff(window, "S_WAITCNT_soft", "S_WAITCNT 1015")
        window.go_to_tab("copy.mir")
        window.revert()

    def test_a_lens_opens_the_diff_at_its_own_function(self, window):
        window.open("many.mir")
        window.code.click()
        window.press("Control+End")
        window.line("name: f11").wait_for()
        # The editor draws lenses anew after a scroll, so each is found and measured in one step.
        lens = window.page.wait_for_function(LENS_ABOVE, arg="f11")
        window.page.mouse.click(*lens.json_value())
        line = MANY.splitlines().index("name: f11") + 1
        # The pass adds a line to each of the eleven functions above it.
        expect(window.status_bar).to_contain_text(f"Ln {line + 11},")

    def test_the_diff_of_a_fix_inside_an_include_shows_that_file(self, window):
        window.open("split.s")
        window.page.locator(".codelens-decoration a", has_text="1 added in sum.inc").click()
        expect(window.page.locator(".tab.active")).to_contain_text("sum.inc ↔")
        expect(window.page.locator(".modified .view-lines").first).to_contain_text("vmcnt(0)")

    def test_a_dump_is_claimed_and_a_test_in_llvm_ir_is_served_as_it_is(self, window):
        window.open("llc.txt")
        expect(window.status_bar).to_contain_text("LLVM MIR")
        window.open("test.ll")
        expect(window.line("s_waitcnt")).to_contain_text("retires v0")
        expect(window.status_bar).to_contain_text("Plain Text")

    def test_a_hazards_text_stays_in_a_half_width_timeline(self, window):
        window.open("wide.s")
        window.run("waitlens: Show Timeline")
        expect(window.timeline.locator(".hazard strong").first).to_be_in_viewport(ratio=1)

    def test_the_timeline_follows_the_cursor_and_jumps(self, window):
        window.open("add.s")
        window.run("waitlens: Show Timeline")
        expect(window.timeline.locator(".hazard").first).to_be_attached()
        window.click_on("s_endpgm")
        expect(window.timeline.locator(".row.current")).to_contain_text("s_endpgm")
        window.timeline.locator(".row", has_text="v[10:11]").get_by_text("v[10:11]").click()
        expect(window.status_bar).to_contain_text("Ln 5,")
        window.page.get_by_role("treeitem", name="copy.mir", exact=True).click()
        expect(window.timeline.locator("body")).to_contain_text("GLOBAL_LOAD_DWORD")

    def test_the_status_bar_switches_the_run_line(self, window):
        window.open("copy.mir")
        window.status_bar.get_by_text("gfx900 (1 of 2)").click()
        window.pick("gfx1100")
        expect(window.status_bar).to_contain_text(re.compile(r"gfx1100 \(2 of 2\).*RUN"))

    def test_another_architecture_is_left_alone(self, window):
        window.open("add.s")
        expect(window.status_bar).to_contain_text("AMDGPU Assembly")
        window.open("x86.s")
        expect(window.status_bar).to_contain_text("Plain Text")
        expect(window.status_bar.get_by_text("gfx942")).to_be_hidden()

    def test_a_setting_takes_effect_with_no_restart(self, window, folder):
        window.open("add.s")
        expect(window.line("v[10:11]")).to_contain_text("vmcnt 2")
        (folder / ".vscode").mkdir()
        settings = {"waitlens.hints": "waits", "waitlens.ignore": ["missing-wait"]}
        (folder / ".vscode/settings.json").write_text(json.dumps(settings))
        expect(window.line("v[10:11]")).not_to_contain_text("vmcnt 2")
        expect(window.page.locator(".squiggly-error")).to_have_count(0)


@in_browser
def test_the_server_waits_for_trust_and_its_absence_is_explained(
    vsix, browser, environment, tmp_path
):
    folder = tmp_path / "kernels"
    (folder / ".vscode").mkdir(parents=True)
    (folder / "add.s").write_text(KERNEL)
    installed = shutil.which("waitlens", path=environment["PATH"])
    (folder / ".vscode/settings.json").write_text(json.dumps({"waitlens.serverPath": installed}))
    others = [
        each for each in environment["PATH"].split(":") if not Path(each, "waitlens").exists()
    ]
    without = environment | {"PATH": ":".join(others)}
    settings = {"security.workspace.trust.startupPrompt": "never"}
    with serving(vsix, tmp_path / "data", without, settings, ()) as at, new_page(browser) as page:
        window = Window(page, at, folder / "add.s")
        window.status_bar.get_by_text("waitlens: workspace not trusted").click()
        page.get_by_role("button", name=re.compile(r"^Trust\b")).first.click()
        # The folder's own setting names the program, and must not count.
        expect(page.locator(".notifications-toasts")).to_contain_text("pip install")
        window.open("add.s")
        window.run("waitlens: Show Timeline")
        expect(window.timeline.locator("body")).to_contain_text("not running (not installed)")


def test_the_settings_offer_every_rule():
    manifest = json.loads((EXTENSION / "package.json").read_text())
    settings = manifest["contributes"]["configuration"]["properties"]
    for name in ("waitlens.select", "waitlens.ignore"):
        assert settings[name]["items"]["enum"] == list(SEVERITIES)
