import pytest

from server.lsp_client import CAPABILITIES, Client
from server.samples import FIXED_KERNEL, KERNEL, X86, long_kernel
from waitlens_server.lsp.features.diagnostics import MOST_DIAGNOSTICS

PULLING = {
    "textDocument": {"diagnostic": {}},
    "workspace": {"diagnostics": {"refreshSupport": True}},
}


async def test_the_range_is_the_register_and_the_load_is_related(kernel):
    (found,) = await kernel.findings()
    assert (found["code"], found["severity"], found["source"]) == ("missing-wait", 1, "waitlens")
    assert found["range"]["start"] == kernel.at("v1, |v2")
    assert kernel.text_in(found["range"]) == "v2"
    assert found["relatedInformation"][0]["location"]["range"]["start"]["line"] == 4


async def test_they_follow_change_save_and_close(client, kernel):
    assert await kernel.codes() == ["missing-wait"]
    kernel.replace("vmcnt(1)", "vmcnt(0)")
    assert await kernel.codes() == []
    kernel.replace("vmcnt(0)", "vmcnt(2)")
    assert "missing-wait" in await kernel.codes()
    kernel.tell("didSave")
    assert "missing-wait" in await kernel.codes()
    kernel.tell("didClose")
    assert (await client.notified("textDocument/publishDiagnostics", uri=kernel.uri))[
        "diagnostics"
    ] == []


async def test_a_half_typed_line_spares_the_rest(kernel):
    kernel.replace("  s_endpgm", "  v_mov_b32 v[\n  s_endpgm")
    assert sorted(await kernel.codes()) == ["missing-wait", "syntax-error"]


async def test_a_removed_wait_is_faded_and_an_added_one_is_a_note(mir):
    removed, _, added = await mir.diagnostics()
    assert (removed["code"], removed["tags"]) == ("wait-removed", [1])
    assert (added["code"], added["severity"]) == ("wait-added", 3)


async def test_a_finding_that_holds_on_some_processors_names_them(mir):
    first, second, _ = await mir.diagnostics()
    assert first["message"].endswith("(on gfx900)")
    assert second["message"].endswith("(on gfx1100)")
    titles = [each["title"] for each in await mir.actions("S_WAITCNT_soft")]
    assert titles.count("Remove S_WAITCNT_soft 3952") == 1


async def test_another_architecture_gets_nothing(client, tmp_path):
    buffer = client.open(tmp_path / "main.s", X86)
    assert await buffer.diagnostics() == []
    assert await buffer.hints() == []


@pytest.mark.parametrize(("encoding", "column"), [("utf-8", 33), ("utf-16", 30), ("utf-32", 29)])
async def test_columns_are_in_the_negotiated_encoding(tmp_path, encoding, column):
    async with Client(CAPABILITIES | {"general": {"positionEncodings": [encoding]}}) as client:
        buffer = client.open(tmp_path / "k.s", KERNEL.replace("  v_add", "  /* é🙂 */ v_add"))
        assert (await buffer.diagnostics())[0]["range"]["start"] == {"line": 6, "character": column}
        # The finding is the same to the engine, and only the client's columns change.
        buffer.replace("é🙂", "ab")
        assert (await buffer.diagnostics())[0]["range"]["start"] == {
            "line": 6,
            "character": buffer.at("v1, |v2")["character"],
        }
        buffer.replace("v1, v2", "v1, v1")
        assert await buffer.codes() == []


@pytest.mark.parametrize(
    "text", ["\ufeff" + KERNEL, KERNEL.replace("\n", "\r\n"), KERNEL.replace(" ", "\t").rstrip()]
)
async def test_a_file_as_people_save_it_gives_the_same_finding(client, tmp_path, text):
    buffer = client.open(tmp_path / "mes noyaux" / "été #1.s", text)
    (found,) = await buffer.findings()
    assert buffer.text_in(found["range"]) == "v2"
    assert found["relatedInformation"][0]["location"]["uri"] == buffer.uri


async def test_a_flood_of_hints_is_counted_and_hides_no_error(client, tmp_path):
    waits = "  s_waitcnt lgkmcnt(0)\n" * (MOST_DIAGNOSTICS + 9)
    notice, first, *rest = await client.open(
        tmp_path / "k.s", KERNEL.replace("add:\n", f"add:\n{waits}")
    ).diagnostics()
    assert notice["message"].startswith("11 more findings")
    assert first["code"] == "missing-wait"
    assert len(rest) == MOST_DIAGNOSTICS - 1


async def test_a_client_that_pulls_is_not_pushed_to(tmp_path):
    async with Client(PULLING) as client:
        buffer = client.open(tmp_path / "k.s", KERNEL)
        report = await buffer.ask("diagnostic")
        assert {each["code"] for each in report["items"]} == {"missing-wait"}
        assert (await buffer.ask("diagnostic", previousResultId=report["resultId"]))[
            "kind"
        ] == "unchanged"
        client.configure(ignore=["missing-wait"])
        await client.notified("workspace/diagnostic/refresh")
        assert (await buffer.ask("diagnostic", previousResultId=report["resultId"]))["items"] == []
        assert client.unread == []


async def test_a_client_that_pulls_sees_changes_on_save_if_it_asks_for_that(tmp_path):
    async with Client(PULLING, initializationOptions={"checkOn": "save"}) as client:
        buffer = client.open(tmp_path / "k.s", FIXED_KERNEL)
        before = (await buffer.ask("diagnostic"))["resultId"]
        buffer.replace("vmcnt(0)", "vmcnt(1)")
        assert (await buffer.ask("diagnostic", previousResultId=before))["kind"] == "unchanged"
        buffer.tell("didSave")
        await client.notified("workspace/diagnostic/refresh")
        assert len((await buffer.ask("diagnostic", previousResultId=before))["items"]) == 2


async def test_a_long_analysis_shows_progress(tmp_path):
    async with Client({"window": {"workDoneProgress": True}}) as client:
        buffer = client.open(tmp_path / "long.s", long_kernel(50_000))
        asked = await client.next(
            lambda each: each.get("method") == "window/workDoneProgress/create"
        )
        client.send(id=asked["id"], result=None)
        assert (
            "long.s" in (await client.notified("$/progress", **asked["params"]))["value"]["title"]
        )
        buffer.tell("didClose")
        assert (await client.notified("$/progress", **asked["params"]))["value"]["kind"] == "end"
