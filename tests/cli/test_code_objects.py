"""Code objects, alone and inside bundles, host objects, libraries and archives."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

from cli.binaries import assembled, bundled, hosted, kernel
from cli.running import BAD, END, GOOD, LOAD, ROOT, USE, findings, found, waitlens, write
from tools import needs
from waitlens_engine.asm.reader import Reader
from waitlens_engine.base.options import Options
from waitlens_engine.isa.targets import processor_names, target_named
from waitlens_server.host import FileHost
from waitlens_server.objects import lister
from waitlens_server.objects.elf import CodeObject
from waitlens_server.objects.listings import listings_in

pytestmark = needs("llvm-mc-22", "llvm-objdump-22")
needs_bundler = needs("clang-offload-bundler-22")

BROKEN = BAD.partition("\n")[2]
MATMUL = (ROOT / "examples/matmul.s").read_text()


def listings(content, host=None):
    return list(listings_in("k.co", content, host or FileHost(), Options()))


def verdicts(path, host=None):
    return [
        (finding.code, finding.target)
        for listing in listings(Path(path).read_bytes(), host)
        for finding in listing.analyze().findings
        if finding.severity != "hint"
    ]


@pytest.mark.parametrize("processor", ["gfx90a", "gfx1100", "gfx10-3-generic"])
def test_the_processor_comes_from_the_elf_and_lines_from_the_listing(processor):
    text = f"s_endpgm\n.zero 64\n.globl a\na:\nb:\n{BROKEN}"
    (error,) = findings(assembled("k.co", text, f"-mcpu={processor}"), "--select=missing-wait")
    command = ["llvm-objdump-22", "-d", "--show-all-symbols", "k.co"]
    listing = subprocess.check_output(command, text=True).split("\n")
    assert error["target"] == processor
    assert "v_add_f32" in listing[error["line"] - 1]


def test_every_processor_that_llvm_knows_is_told_by_its_number():
    help_text = subprocess.run(
        ["llvm-mc-22", "-triple=amdgcn", "-mcpu=help"], input="", capture_output=True, text=True
    ).stderr
    names = [name for name in processor_names() if "gfx" in name and f" {name} " in help_text]
    assert len(names) > 50
    for name in names:
        content = Path(assembled("k.co", "", f"-mcpu={name}")).read_bytes()
        assert CodeObject(content).processor.partition(":")[0] == name


@pytest.mark.parametrize(("number", "name"), [(0x40, "gfx940"), (0x4B, "gfx941")])
def test_processors_that_llvm_dropped(number, name):
    content = bytearray(Path(assembled("k.co", BROKEN)).read_bytes())
    content[48] = number
    assert verdicts(write("k.co", bytes(content))) == [("missing-wait", name)]


@needs("llvm-objdump-14")
def test_llvm_14_is_enough():
    assembled("k.co", f"a:\nb:\ns_cbranch_scc0 b\n{BROKEN}", "-mcpu=gfx90a")
    os.mkdir("old")
    os.symlink(shutil.which("llvm-objdump-14"), "old/llvm-objdump")
    assert verdicts("k.co", FileHost(os.path.abspath("old"))) == [("missing-wait", "gfx90a")]


def test_a_folder_check_reads_code_objects_and_never_writes_them():
    assembled("good.hsaco", GOOD)
    before = Path(assembled("bad.hsaco", BAD)).read_bytes()
    assert "Checked 2 files: 1 error" in waitlens("check", "--fix", ".").out
    assert Path("bad.hsaco").read_bytes() == before


def test_without_the_tools_it_says_what_would_mend_it():
    (warning,) = findings(assembled("k.co", BAD), PATH="")
    assert warning["code"] == "not-analysed"
    assert "WAITLENS_LLVM_DIR" in warning["message"]


@pytest.mark.parametrize("script", ["kill -SEGV $$", "TOOL | head -n 8", "TOOL; exit 1"])
def test_a_disassembler_that_dies_or_stops_early_is_never_clean(script):
    tool = f'{shutil.which("llvm-objdump-22")} "$@"'
    write("bin/llvm-objdump", f"#!/bin/sh\n{script.replace('TOOL', tool)}\n").chmod(0o755)
    host = FileHost(os.path.abspath("bin"))
    assert verdicts(assembled("k.co", GOOD), host) == [("not-analysed", "")]


def test_words_that_crash_the_disassembler_spare_the_rest():
    table = "a: s_endpgm\ntable: .long 0xe96d2e3e, 0xff720bc4\n.globl kernel\n"
    assert ("missing-wait", "gfx942") in verdicts(assembled("k.co", table + BROKEN))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "empty"),
        (b"version https://git-lfs.github.com/spec/v1\noid sha256:4d7a\n", "`git lfs pull`"),
        (b"\x7fELF\x02\x01", "cut short"),
        (b"__CLANG_OFFLOAD_BUNDLE__\0", "cut short"),
        (b"CCOB\x09\0\1\0", "version 9"),
    ],
)
def test_an_unreadable_object_is_never_clean(content, cause):
    (warning,) = findings(write("k.co", content))
    assert (warning["code"], cause in warning["message"]) == ("not-analysed", True)


@pytest.mark.parametrize("is_assembled", [False, True])
def test_the_later_words_of_a_refused_instruction_are_not_taken_for_code(is_assembled):
    # LLVM refuses this tensor copy, and its last word alone is a comparison that reads v20.
    code = "k: s_setreg_imm32_b32 hwreg(HW_REG_WAVE_SCHED_MODE, 0, 2), 2\n"
    code += ".long 0xd0310000, 0, 0x7c7c2824\nds_load_b32 v20, v0\nv_mov_b32 v1, v20\ns_endpgm"
    path = assembled("k.co", code, "-mcpu=gfx1250") if is_assembled else write("k.s", code)
    lines = [(each["code"], each["line"]) for each in findings(path, "--mcpu=gfx1250")]
    refused, use = (8, 12) if is_assembled else (2, 4)
    assert lines == [("not-analysed", refused), ("missing-wait", use)]


def test_zero_words_are_instructions():
    code = "k: buffer_load_dword v0, off, s[4:7], 0\n.long 0, 0, 0\ns_endpgm"
    (error,) = findings(assembled("k.co", code))
    assert (error["code"], "v_cndmask" in error["message"]) == ("missing-wait", True)


def test_descriptors_and_notes_say_what_the_source_did():
    (listing,) = listings(Path(assembled("k.co", MATMUL)).read_bytes())
    from_object, from_source = (
        Reader("k", FileHost()).read(lines, Options(), target_named("gfx942"))
        for lines in (listing.lines, MATMUL.split("\n"))
    )
    assert from_object.functions["matmul"]
    assert from_object.kernels["matmul"] == from_source.kernels["matmul"]._replace(wave_size=None)


def test_each_kernel_is_read_for_its_own_wave_size():
    # These words select by `s4` in a wave of 32, and by `s[4:5]` in one of 64.
    code = " s_load_dword s5, s[0:1], 0\n .long 0xd5010001, 0x00120702\n"
    text = kernel("narrow", code, ".amdhsa_wavefront_size32 1")
    text += kernel("wide", code, ".amdhsa_wavefront_size32 1\n.amdhsa_group_segment_fixed_size 77")
    content = bytearray(Path(assembled("k.co", text, "-mcpu=gfx1030")).read_bytes())
    content[content.index(b"\x4d" + bytes(40)) + 57] &= ~4
    errors = findings(write("k.co", bytes(content)), "--select=missing-wait")
    assert [error["function"] for error in errors] == ["wide"]


@pytest.mark.parametrize(("is_split", "errors"), [(0, 1), (1, 0)])
def test_tg_split_comes_from_the_descriptor(is_split, errors):
    code = f" flat_load_dword v1, v[8:9]\n s_waitcnt vmcnt(0)\n{USE}"
    text = kernel("k", code, f".amdhsa_accum_offset 16\n.amdhsa_tg_split {is_split}")
    assert len(verdicts(assembled("k.co", text))) == errors


@pytest.mark.parametrize("linkage", ["", ".globl helper"])
def test_a_call_is_followed_through_its_relocation(linkage):
    helper = f"{linkage}\ns_endpgm\n.type helper,@function\nhelper:\n{USE}s_setpc_b64 s[30:31]\n"
    call = "s_getpc_b64 s[4:5]\ns_add_u32 s4, s4, helper@rel32@lo+4\n"
    call += "s_addc_u32 s5, s5, helper@rel32@hi+12\ns_swappc_b64 s[30:31], s[4:5]\n"
    text = helper + kernel("k", LOAD + call, ".amdhsa_accum_offset 16")
    assert verdicts(assembled("k.co", text)) == [("missing-wait", "gfx942")]


def test_a_large_object_is_read_in_parts(monkeypatch):
    monkeypatch.setattr(lister, "_LARGEST_WHOLE", 100)
    monkeypatch.setattr(lister, "_LARGEST_PART", 300)
    text = "".join(kernel(name, LOAD + USE, ".amdhsa_accum_offset 16") for name in "abc")
    parts = listings(Path(assembled("k.co", text)).read_bytes())
    functions = [[each.function for each in part.analyze().findings] for part in parts]
    assert functions == [["a", "b"], ["c"]]


@needs_bundler
@pytest.mark.parametrize("version", ["", "2", "3"])
def test_a_library_is_checked_for_every_processor_of_every_bundle(version):
    objects = {
        cpu: assembled(f"{cpu}.bin", BROKEN, f"-mcpu={cpu}") for cpu in ("gfx90a", "gfx1100")
    }
    flags = ["-compress"] if version else []
    first = bundled("a.hipfb", objects, *flags, COMPRESSED_BUNDLE_FORMAT_VERSION=version or "3")
    second = bundled("b.hipfb", {"gfx942": assembled("gfx942.bin", BROKEN)})
    expected = [("missing-wait", cpu) for cpu in ("gfx1100", "gfx90a", "gfx942")]
    assert sorted(verdicts(hosted("host.o", first, second))) == expected
    assert len(findings("host.o", "--mcpu=gfx942", "--select=missing-wait")) == 3


@needs("clang-offload-bundler-22", "llvm-ar-22")
def test_an_archive_is_checked_for_its_members():
    bundle = bundled("k.hipfb", {"gfx942": assembled("k.bin", BROKEN)})
    members = [hosted("plain.o"), hosted("with_a_rather_long_name.o", bundle)]
    subprocess.run(["llvm-ar-22", "rc", "libk.a", *members], check=True)
    assert verdicts("libk.a") == [("missing-wait", "gfx942")]
    assert found("plain.o") == []


@needs_bundler
def test_bitcode_in_a_bundle_is_said_to_be_unchecked():
    (warning,) = findings(bundled("k.hipfb", {"gfx942": write("k.bc", b"BC\xc0\xde" + bytes(8))}))
    assert (warning["code"], "bitcode" in warning["message"]) == ("not-analysed", True)


@needs_bundler
def test_a_file_that_is_cut_short_is_never_clean():
    bundle = bundled("k.hipfb", {"gfx942": assembled("k.bin", GOOD)}, "-compress")
    for path in ("k.bin", bundle, hosted("h.o", bundle)):
        content = Path(path).read_bytes()
        for length in range(0, len(content), len(content) // 15):
            assert verdicts(write("cut.co", content[:length])) == [("not-analysed", "")]


@needs("llvm-mc-14")
def test_code_object_v2_has_its_header_before_the_code():
    header = ".amd_kernel_code_t\nworkgroup_group_segment_byte_size = 512\n.end_amd_kernel_code_t\n"
    text = f".hsa_code_object_isa\n.amdgpu_hsa_kernel k\nk:\n{header}{LOAD}{USE}{END}"
    command = ["llvm-mc-14", "-triple=amdgcn-amd-amdhsa", "--amdhsa-code-object-version=2"]
    command += ["-mcpu=gfx900", "-filetype=obj", "-o", "k.co"]
    subprocess.run(command, input=text, text=True, check=True)
    assert verdicts("k.co") == [("missing-wait", "gfx900")]
    (listing,) = listings(Path("k.co").read_bytes())
    assert "  .amdhsa_group_segment_fixed_size 512" in listing.lines
