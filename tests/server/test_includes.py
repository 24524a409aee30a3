import pytest

ROOT = """\
.amdgcn_target "amdgcn-amd-amdhsa--gfx942"
.globl k
k:
  global_load_dword v1, v[8:9], off
.include "parts/settle.inc"
  v_mov_b32 v2, v1
  s_endpgm
"""
WAIT = "  s_waitcnt vmcnt(0)\n"
EARLY_USE = "  v_mov_b32 v3, v1\n"


@pytest.fixture
def include_path(tmp_path):
    (tmp_path / "parts").mkdir()
    (tmp_path / "parts/settle.inc").write_text(WAIT)
    return tmp_path / "parts/settle.inc"


@pytest.fixture
async def root(client, tmp_path, include_path):
    (tmp_path / "k.s").write_text(ROOT)
    buffer = client.open(tmp_path / "k.s", ROOT)
    assert await buffer.codes() == []
    return buffer


async def test_an_open_include_wins_over_the_disk_until_it_is_closed(client, root, include_path):
    include = client.open(include_path, "  s_nop 0\n")
    assert await root.codes() == ["missing-wait"]
    include.replace("s_nop 0", "s_waitcnt vmcnt(0)")
    assert await root.codes() == []
    include.replace("s_waitcnt vmcnt(0)", "s_nop 0")
    assert await root.codes() == ["missing-wait"]
    include.tell("didClose")
    assert await root.codes() == []


async def test_a_change_on_disk_refreshes_the_root_unannounced(root, include_path):
    include_path.write_text("  s_nop 0\n")
    assert await root.codes() == ["missing-wait"]


async def test_an_include_is_analysed_through_its_root(client, root, include_path):
    include = client.open(include_path, WAIT)
    assert await include.hints() == ["s_waitcnt vmcnt(0)<retires v1>"]
    assert "k.s:4" in await include.hover("s_waitcnt")
    assert (await include.status())["root"] == root.uri


async def test_a_fault_in_an_include_shows_there_and_on_the_root(client, root, include_path):
    include = client.open(include_path, EARLY_USE)
    assert include.text_in((await include.diagnostics())[0]["range"]) == "v1"
    (shown,) = await root.diagnostics()
    assert shown["range"]["start"]["line"] == 4
    assert shown["relatedInformation"][0]["location"]["uri"] == include.uri
    include.apply((await include.actions("v_mov"))[0]["edit"])
    assert include.text == WAIT + EARLY_USE


async def test_an_include_keeps_its_root_when_that_is_closed(client, root, include_path):
    include = client.open(include_path, WAIT)
    root.tell("didClose")
    include.replace(WAIT, EARLY_USE)
    assert await include.codes() == ["missing-wait"]


async def test_a_root_that_was_never_opened_is_found_in_the_workspace(
    client, tmp_path, include_path
):
    (tmp_path / "k.s").write_text(ROOT)
    added = [{"uri": tmp_path.as_uri(), "name": "kernels"}]
    client.notify("workspace/didChangeWorkspaceFolders", {"event": {"added": added, "removed": []}})
    include = client.open(include_path, EARLY_USE)
    assert await include.codes() == ["missing-wait"]
    assert (await include.status())["root"] == (tmp_path / "k.s").as_uri()


async def test_an_include_is_taken_over_by_a_root_that_opens_later(client, tmp_path, include_path):
    include = client.open(include_path, EARLY_USE)
    assert "missing-wait" not in await include.codes()
    client.open(tmp_path / "k.s", ROOT)
    assert await include.codes() == ["missing-wait"]


async def test_files_that_include_each_other_are_both_reported(client, tmp_path):
    texts = {"a.s": ROOT.replace("parts/settle.inc", "b.s"), "b.s": '.include "a.s"\n'}
    for name, text in texts.items():
        (tmp_path / name).write_text(text)
    first, second = (client.open(tmp_path / name, text) for name, text in texts.items())
    assert await first.codes()
    assert (await second.status())["version"] == 1
