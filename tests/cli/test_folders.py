import os

import pytest

from cli.running import BAD, END, GOOD, LOAD, MIR, TARGET, USE, found, waitlens, write
from waitlens_server import includers
from waitlens_server.cli.paths import select_files

X86 = "main:\n  pushq %rbp\n  movq %rsp, %rbp\n  retq\n"
ROOT = f'{TARGET}k:\n  global_load_dword v1, v[8:9], off\n.include "part.s"\n  s_endpgm\n'


def test_a_folder_is_checked_in_order_with_true_totals():
    for name, text in {
        "b.s": BAD,
        "a/UPPER.S": BAD,
        "a/good.amdgcn": GOOD,
        "a/test.mir": MIR,
        "a/host.s": X86,
        "a/notes.txt": BAD,
        ".hidden/k.s": BAD,
    }.items():
        write(name, text)
    os.symlink("..", "a/loop")
    assert found(".", "b.s") == [
        "b.s:6 missing-wait",
        "a/UPPER.S:6 missing-wait",
        "a/test.mir:9 wait-added",
    ]
    status, out, err = waitlens("check", ".")
    assert (status, err) == (1, "")
    assert (
        "Checked 4 files: 2 errors. Skipped 1 file with no AMDGPU code.\nNot shown: 1 note" in out
    )


def test_an_empty_folder_says_so():
    assert waitlens("check", ".").out.startswith("Found no assembly")


def test_an_include_is_neither_checked_nor_fixed_on_its_own():
    # Alone it has a hazard, which its root compiles out.
    part = ".ifndef SKIP\n  ds_read_b32 v5, v0\n  v_mov_b32 v6, v5\n.endif\n"
    path = write("gfx942/part.s", part)
    assert found("gfx942/part.s") == ["gfx942/part.s:3 missing-wait"]
    write("gfx942/root.s", ".set SKIP, 1\n" + ROOT)
    assert found("gfx942/part.s") == []
    assert waitlens("check", "--fix", ".").out == "Checked 1 file: no errors or warnings.\n"
    assert path.read_text() == part


def test_naming_an_include_checks_its_root():
    write("part.inc", USE)
    write("root.s", ROOT.replace("part.s", "part.inc"))
    assert found("part.inc") == found("root.s") != []


def test_files_that_include_each_other_are_still_reported():
    write("a.s", f'{TARGET}.include "b.s"\n')
    write("b.s", f'{TARGET}.include "a.s"\n')
    assert waitlens("check", ".").status == 1


def test_a_folder_is_fixed():
    paths = [write(f"{name}.s", BAD) for name in "abc"]
    assert waitlens("check", "--fix", ".").out.startswith("Fixed 3 findings in 3 files.")
    assert [path.read_text() for path in paths] == [GOOD] * 3


def root_with(name, before=LOAD):
    return f'{TARGET}k:\n{before}.include "{name}"\n{END}'


@pytest.mark.parametrize("name", ["use.inc", "use.s"])
def test_an_include_is_checked_through_every_root_however_late_and_far(name):
    write(f"a/b/c/{name}", USE)
    for each in "abcd":
        write(f"a/b/c/{each}.s", root_with(name, LOAD + "s_waitcnt 0\n"))
    write("middle.txt", f'.INCLUDE "a/b/c/{name}"\n')
    write("z.s", root_with("middle.txt", "; padding\n" * 8000 + LOAD))
    assert f"a/b/c/{name}:1 missing-wait" in found(f"a/b/c/{name}")


def test_roots_are_sought_in_the_whole_repository(monkeypatch):
    write(".git/HEAD", "")
    write("include/use.inc", USE)
    write("src/k.s", root_with("../include/use.inc"))
    monkeypatch.chdir("include")
    (finding,) = found("use.inc")
    assert finding.endswith("use.inc:1 missing-wait")


def test_a_root_whose_macro_names_the_include_is_found():
    write("use.inc", USE)
    take = '.macro take name\n.include "\\name"\n.endm\n'
    write("k.s", f"{TARGET}{take}k:\n{LOAD}take use.inc\n{END}")
    assert [each.split()[1] for each in found("use.inc")] == ["missing-wait"]


def test_the_root_of_a_namesake_is_left_out():
    for folder in "ab":
        write(f"{folder}/use.inc", USE)
        write(f"{folder}/k.s", root_with("use.inc"))
    assert found("a/use.inc") == ["a/use.inc:1 missing-wait"]


def test_a_search_that_stops_early_says_so(monkeypatch):
    monkeypatch.setattr(includers, "MOST_ENTRIES", 2)
    for name in ("a.s", "b.s", "use.inc"):
        write(name, USE)
    (report,) = select_files(["use.inc"], force_exclude=False, gitignore=True).reports
    assert [each.code for each in report.findings] == ["not-analysed"]


def test_a_root_that_was_not_named_is_not_fixed():
    write("part.inc", "  s_nop 0\n")
    text = BAD.replace(END, f'.include "part.inc"\n{END}')
    root = write("k.s", text)
    status, out, _ = waitlens("check", "--fix", "part.inc")
    assert (status, root.read_text(), "Left 1 file unfixed" in out) == (1, text, True)


def test_an_include_that_nothing_reaches_is_counted():
    write("k.s", GOOD)
    write("idle.inc", LOAD + USE)
    assert "Skipped 1 `.inc` file that no checked file includes." in waitlens("check", ".").out


def test_a_walk_honours_gitignore_and_says_so():
    write(".git/info/exclude", "mine.s\n")
    write(".gitignore", "\ufeffbuild/\r\n*.gen.s\r\n/top.s\r\n!\r\n")
    write("src/.gitignore", "!kept.gen.s\n")
    for name in [
        "build/k",
        "top",
        "mine",
        "a.gen",
        "src/top",
        "src/kept.gen",
        "src/b.gen",
        "src/build/k",
    ]:
        write(f"{name}.s", BAD)
    kept = ["src/kept.gen.s:6 missing-wait", "src/top.s:6 missing-wait"]
    assert found(".") == found("src") == kept
    assert "Skipped 6 paths that .gitignore lists." in waitlens("check", ".").out
    assert len(found(".", "--no-gitignore")) == 8


def test_what_is_named_is_checked_though_git_ignores_it():
    write(".gitignore", "build\n")
    write("build/deep/k.s", BAD)
    assert found("build") == found("build/deep") == found("build/deep/k.s") != []


def test_force_exclude_reaches_named_files():
    write("waitlens.toml", 'exclude = ["vendor"]\n')
    write("vendor/k.s", BAD)
    assert waitlens("check", "vendor/k.s").status == 1
    status, out, _ = waitlens("check", "--force-exclude", "vendor/k.s")
    assert (status, "Skipped 1 file that waitlens.toml excludes." in out) == (0, True)


OTHER_LANGUAGES = {
    "table.inc": "static const int table[] = {\n  s_one, v_two,\n};\n",
    "numbers.inc": "0x12, 0x34,\n0x56, 0x78,\n",
    "xmacro.inc": '#include "a.h"\n#define X(a) a\nX(first)\nX(second)\n',
    "body.inc": "  buffer_size = 4;\n  image_load(a, b);\n  s_count += 1;\n  v_sum *= 2;\n",
    "nasm.asm": '%include "x86inc.asm"\nsection .text\nglobal f\nf:\n  mov rax, 1\n  ret\n',
    "masm.asm": "_TEXT SEGMENT\nf PROC\n  xor eax, eax\n  ret\nf ENDP\n_TEXT ENDS\nEND\n",
    "cpp.S": '#include "absent.h"\n.text\nENTRY(f)\n  movq %rdi, %rax\n  ret\n',
}


@pytest.mark.parametrize("name", OTHER_LANGUAGES)
def test_the_hook_passes_over_c_and_x86(name):
    write("waitlens.toml", 'processors = "gfx942"\n')
    status, out, _ = waitlens("check", "--force-exclude", write(name, OTHER_LANGUAGES[name]))
    assert (status, out) == (0, "Checked nothing. Skipped 1 file with no AMDGPU code.\n")


@pytest.mark.parametrize(
    ("end", "checked"),
    [("s_endpgm", ["k.s"]), (".long 0xBF810000", ["k.s"]), ("s_nop 0", ["k.s", "root.s"])],
)
def test_no_root_is_sought_for_a_whole_program(end, checked):
    write("k.s", f"{TARGET}k:\n{end}\n")
    write("root.s", '.include "k.s"\n')
    assert sorted(select_files(["k.s"], False, True).paths) == checked
