"""Seeded damage to code objects, to the files that hold them, and to their debug information."""

import subprocess
from functools import cache
from io import BytesIO
from pathlib import Path

from elftools.elf.elffile import ELFFile

from asm.programs import damaged
from cli.binaries import CLANG, HIP, assembled, bundled, hosted
from cli.running import BAD, ROOT
from robustness.editing import edit_and_compare
from waitlens_engine.base.options import Options
from waitlens_engine.base.source import split_lines
from waitlens_server.host import FileHost
from waitlens_server.objects.listings import listings_in

DEBUG_FLAGS = ("-g", "-gdwarf-4", "-gline-tables-only -ffunction-sections")
# Sizes, counts and offsets are wrong in the most ways at the ends of their range.
FIELDS = (b"\0", b"\xff", b"\x80", b"\0" * 8, b"\xff" * 8, b"\xff\xff\xff\x7f", b"\1\0\0\0")


def damage_code_object(random):
    content = random.choice(_code_objects())
    _findings(_damaged(content, range(len(content)), random), random)


def damage_container(random):
    content = random.choice(_containers())
    _findings(_damaged(content, range(len(content)), random), random)


def damage_debug_sections(random):
    """It may cost a finding its source lines, and nothing else."""
    content = _compiled(random.choice(DEBUG_FLAGS), "--no-gpu-bundle-output -Xclang -emit-obj")
    sections = [each for each in ELFFile(BytesIO(content)).iter_sections() if each.data_size]
    section = random.choice([each for each in sections if ".debug_" in each.name])
    start = section["sh_offset"]
    codes = _findings(_damaged(content, range(start, start + section.data_size), random))
    assert "missing-wait" in codes


def damage_debug_directives(random):
    text = _compiled(random.choice(DEBUG_FLAGS), "-fno-verbose-asm").decode()
    code, mark, debug = text.partition("\t.section\t.debug_")
    versions = [text]
    for _ in range(4):
        debug = damaged(debug, random)
        versions.append(code + mark + debug)
    edit_and_compare(map(split_lines, versions), "asm", Options(), random)


def _damaged(content, places, random):
    """Its length stays. Padding is spared, since nothing reads it."""
    places = [at for at in places if any(content[max(0, at - 8) : at + 8])]
    changed = bytearray(content)
    for at in random.choices(places, k=random.choice((1, 1, 3, 30))):
        field = random.choice([*FIELDS, *[random.randbytes(1)] * len(FIELDS)])
        changed[at : at + len(field)] = field
    return bytes(changed[: len(content)])


def _findings(content, random=None):
    """Their codes. With `random`, the file is sometimes cut short too."""
    if random and random.random() < 0.1:
        content = content[: random.randrange(len(content))]
    Path("damaged.co").write_bytes(content)
    listings = listings_in("damaged.co", content, FileHost(), Options())
    found = [each for listing in listings for each in listing.analyze().findings]
    assert [each for each in found if each.code == "internal-error"] == []
    return [each.code for each in found]


@cache
def _code_objects():
    texts = (ROOT / "examples/matmul.s").read_text(), BAD
    return [Path(assembled("k.bin", text, "-g")).read_bytes() for text in texts]


@cache
def _containers():
    objects = {"gfx942": assembled("k.bin", BAD)}
    bundles = [bundled("plain.hipfb", objects)] + [
        bundled(f"{version}.hipfb", objects, "-compress", COMPRESSED_BUNDLE_FORMAT_VERSION=version)
        for version in "23"
    ]
    subprocess.run(["llvm-ar-22", "rc", "k.a", hosted("host.o", *bundles), "k.bin"], check=True)
    return [Path(path).read_bytes() for path in (*bundles, "host.o", "k.a")]


@cache
def _compiled(*flags):
    Path("k.hip").write_text(HIP)
    command = f"{CLANG} {' '.join(flags)} -fdebug-compilation-dir=. -cuid=k k.hip -o -"
    return subprocess.check_output(command.split())
