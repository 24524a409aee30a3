"""Each file of a folder is checked as the next version of another, and must not show it."""

from cli.running import BAD, END, LOAD, TARGET, USE, findings, found, write
from waitlens_engine.base.options import Host, Options
from waitlens_engine.session import Session
from waitlens_server.cli.parallel import batches_of

MACRO = f".macro use\n{USE}.endm\n"
BODY = f"{MACRO}first:\n{LOAD}  use\nsecond:\n  s_waitcnt vmcnt(0)\n  v_oops v1\n{END}"


def kernel(name, processor="gfx942", body=BODY):
    return f"{TARGET.replace('gfx942', processor)}.globl {name}\n{name}:\n  s_nop 0\n{body}"


def test_near_copies_are_reported_as_each_is_alone():
    paths = [
        write("a.s", kernel("a")),
        write("b.s", kernel("b", "gfx941")),
        write("c.s", kernel("c", "gfx90a")),
        write("d.s", kernel("d", body=f"; waitlens: off=missing-wait\n{BODY}")),
        write("e/f.s", kernel("f", body=BODY.replace("  use\n", "  s_nop 1\n  use\n"))),
        write("g.s", kernel("g", "gfx940")),
    ]
    alone = [each for path in paths for each in findings("--select=all", path)]
    assert findings("--select=all", "--jobs=1", *paths) == alone
    missing = [(f["function"], f["target"]) for f in alone if f["code"] == "missing-wait"]
    assert missing[:3] == [("a", "gfx942"), ("b", "gfx941"), ("c", "gfx90a")]


def test_one_name_includes_another_file_in_each_folder():
    for folder, wait in (("bad", 1), ("good", 0)):
        write(f"{folder}/k.s", f'{TARGET}k:\n{LOAD}.include "wait.inc"\n{USE}{END}')
        write(f"{folder}/wait.inc", f"s_waitcnt vmcnt({wait})\n")
    assert found("--jobs=1", "bad/k.s", "good/k.s") == ["bad/k.s:5 missing-wait"]
    assert found("--jobs=1", "good/k.s", "bad/k.s") == ["bad/k.s:5 missing-wait"]


def test_the_stepping_is_that_of_each_file():
    body = f"code:\n{LOAD}.if .amdgcn.gfx_generation_stepping == 1\n{USE}.endif\n{END}"
    paths = [write(f"{each}.s", kernel("k", each, body)) for each in ("gfx942", "gfx941")]
    assert found("--jobs=1", *paths) == ["gfx941.s:8 missing-wait"]


def test_a_condition_is_worded_alike_whichever_file_went_before():
    for name, operands in (("a", "s1, s2"), ("b", "s2, s1")):
        test = f"s_or_b32 s0, {operands}\ns_cbranch_scc1 skip\n"
        write(f"{name}.s", f"{TARGET}k:\n{test}{LOAD}skip:\n{USE}{END}")
    assert findings("--jobs=1", "a.s", "b.s") == findings("a.s") + findings("b.s")


def test_a_copy_under_another_name_costs_less():
    class Counting(Host):
        steps = 0

        def checkpoint(self):
            self.steps += 1

    host = Counting()
    body = "".join(f"b{n}:\n{LOAD}  s_waitcnt vmcnt(0)\n{USE}" for n in range(200)) + END
    session = Session("a.s", host, "asm")
    session.analyze(kernel("a", body=body).split("\n"), Options())
    first, host.steps = host.steps, 0
    session.move_to("b.s")
    session.analyze(kernel("b", "gfx941", body).split("\n"), Options())
    assert host.steps < first / 2


def test_a_file_that_cannot_be_read_spares_the_next():
    paths = [write("a.s", BAD + "\n\n"), write("b.s", BAD + "\0"), write("c.s", BAD)]
    assert found("--jobs=1", *paths) == ["a.s:6 missing-wait", "c.s:6 missing-wait"]


def test_batches_keep_the_order_and_end_short():
    paths = list(map(str, range(200)))
    batches = batches_of(paths, 2)
    assert [path for batch in batches for path in batch] == paths
    assert (len(batches[0]), len(batches[-1])) == (16, 1)
