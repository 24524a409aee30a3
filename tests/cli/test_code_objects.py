import subprocess

import pytest

from cli.running import BAD, GOOD, ROOT, findings, found, waitlens, write
from tools import needs
from waitlens_server.cli.code_object import listing_of
from waitlens_server.host import FileHost

pytestmark = needs("llvm-mc-22", "llvm-objdump-22", "llvm-readobj-22")


def assembled(name, text, *flags):
    command = ["llvm-mc-22", "-triple=amdgcn-amd-amdhsa", "-filetype=obj", "-o", name, *flags]
    subprocess.run(command, input=text.partition("\n")[2], text=True, check=True)
    return name


@pytest.mark.parametrize("processor", ["gfx90a", "gfx1100", "gfx10-3-generic"])
def test_the_processor_comes_from_the_elf_and_lines_from_the_listing(processor):
    (error,) = findings(assembled("k.co", BAD, f"-mcpu={processor}"))
    listing = subprocess.check_output(["llvm-objdump-22", "-d", "k.co"], text=True).split("\n")
    assert (error["code"], error["target"]) == ("missing-wait", processor)
    assert "v_add_f32" in listing[error["line"] - 1]


def test_a_folder_check_reads_code_objects_and_never_writes_them():
    assembled("good.hsaco", GOOD, "-mcpu=gfx942")
    with open(assembled("bad.hsaco", BAD, "-mcpu=gfx942"), "rb") as file:
        before = file.read()
    assert waitlens("check", "--fix", ".").out.endswith("Checked 2 files: 1 error.\n")
    with open("bad.hsaco", "rb") as file:
        assert file.read() == before


def test_without_the_tools_it_says_what_would_mend_it():
    (warning,) = findings(assembled("k.co", BAD, "-mcpu=gfx942"), PATH="")
    assert warning["code"] == "not-analysed"
    assert "WAITLENS_LLVM_DIR" in warning["message"]


@pytest.mark.parametrize("content", [b"\x7fELF\x02\x01", b"__CLANG_OFFLOAD_BUNDLE__\0"])
def test_an_unreadable_object_is_never_clean(content):
    assert found(write("k.co", content)) == ["k.co:1 not-analysed"]


def test_the_listing_ends_with_the_kernels_that_the_notes_name():
    with open(
        assembled("k.co", "\n" + (ROOT / "examples/matmul.s").read_text(), "-mcpu=gfx942"), "rb"
    ) as file:
        listing = listing_of(file.read(), FileHost(), None)
    assert listing.endswith("\n.amdhsa_kernel matmul\n.end_amdhsa_kernel\n")
    assert [each["wait"] for each in findings("--select=missing-wait", "k.co")] == [{"lgkmcnt": 8}]
