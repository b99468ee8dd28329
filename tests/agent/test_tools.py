import re
from datetime import UTC, datetime, timedelta

from agentcore_assistant.data.notes import Note, Revision
from agentcore_assistant.settings.memory import MetadataKeySettings
from agentcore_assistant.settings.skills import BUILT_IN_TOOLS
from agentcore_local.bedrock import ToolCall
from tests.support.agent import MEMORY, RunningAgent

PLANTS = ["tomato", "bean", "leek", "kale", "mint", "sage", "basil"]


def specs(request):
    return {tool["toolSpec"]["name"]: tool["toolSpec"] for tool in request["toolConfig"]["tools"]}


def test_the_names_that_skills_may_not_take_are_the_built_in_tools(agent, cloud):
    agent.ask("Hello")
    assert set(specs(cloud.bedrock.requests[0])) == BUILT_IN_TOOLS - {"list_mcp_tools"} | {
        "get_weather"
    }


def test_a_note_is_updated_by_name_keeps_its_past_and_is_found_by_its_seventh_plant(agent, use):
    use("save_note", name="north bed", text="Just dug", tags={"type": "bed", "section": "북쪽"})
    use("save_note", name="North Bed", text="Planted up", tags={"plants": PLANTS})
    use("save_note", name="south bed", text="Roses", tags={"type": "Bed", "plants": ["rose"]})

    found = use("search_memory", tags={"type": "bed", "plants": ["basil"]}).text
    assert found.count("- note") == 1
    assert all(part in found for part in ("Planted up", "북쪽", *PLANTS))
    assert re.search(r"\d{4}-\d\d-\d\d: Just dug", found)
    assert len(agent.data().notes.all()) == 2


def test_a_note_survives_a_restart_and_is_not_recalled_once_deleted(agent, use, sent):
    use("save_note", name="north bed", text="Heavy clay")
    agent.restart()
    agent.ask("Tell me about the north bed")
    assert "Heavy clay" in sent()

    assert not use("delete_note", name="north bed").failed
    agent.ask("Tell me about the north bed")
    assert "Heavy clay" not in sent()
    assert use("delete_note", name="north bed").failed


def test_dates_are_filtered_by_the_service_as_whole_days_in_the_users_zone(agent, cloud, use):
    agent.data().profile.update(time_zone="Asia/Seoul")
    march_begins = datetime(2026, 2, 28, 15, tzinfo=UTC)
    minute, month = timedelta(minutes=1), timedelta(days=31)
    sown = {"leek": -minute, "kale": 0 * minute, "bean": month - minute, "corn": month}
    for plant, offset in sown.items():
        agent.remember("facts", f"Sowed {plant}", created=march_begins + offset)

    found = use("search_memory", query="sowed", since="2026-03-01", until="2026-03-31").text
    assert {plant for plant in sown if plant in found} == {"kale", "bean"}
    criteria = cloud.calls_to("RetrieveMemoryRecords")[-1].params["searchCriteria"]
    assert [condition["operator"] for condition in criteria["metadataFilters"]] == [
        "AFTER",
        "BEFORE",
    ]


def test_a_search_says_when_it_shows_only_a_part(agent, use):
    assert use("search_memory", tags={"section": "west"}).text == "Nothing found."
    for number in range(35):
        agent.remember("facts", f"Fact {number}")
    assert "There is more" in use("search_memory").text


def test_bad_arguments_are_explained_to_the_model_and_nothing_is_written(agent, use):
    for arguments, cause in [
        ({"name": "a"}, "text: Field required"),
        ({"name": "a", "text": "b", "tags": {"colour": "red"}}, "tags.colour"),
        ({"name": "a", "text": "b", "tags": {"type": "shed"}}, "one of bed, plant, care"),
        ({"name": "a", "text": "b" * 5_000}, "4000"),
    ]:
        result = use("save_note", **arguments)
        assert result.failed
        assert cause in result.text
    assert not agent.data().notes.all()


def test_a_write_that_fails_is_not_reported_as_done(cloud, use):
    cloud.faults.fail(
        "PutItem",
        "AccessDeniedException",
        status=400,
        when=lambda call: "note#" in str(call.params),
    )
    result = use("save_note", name="north bed", text="Clay")
    assert result.failed
    assert "Saved" not in result.text


def test_schemas_and_filters_follow_the_memorys_keys(cloud, tmp_path, sent):
    keys = (
        MetadataKeySettings(key="soil-ph", type="NUMBER", minimum=0, maximum=14),
        MetadataKeySettings(key="copy", type="STRING", indexed=False, allowed=("a", "b")),
    )
    with RunningAgent(cloud, tmp_path, memory=MEMORY.model_copy(update={"keys": keys})) as agent:
        cloud.bedrock.script(
            ToolCall("save_note", {"name": "bog", "text": "Wet", "tags": {"soil-ph": 4.5}}),
            ToolCall("save_note", {"name": "chalk", "text": "Dry", "tags": {"soil-ph": 8}}),
            ToolCall("search_memory", {"tags": {"soil-ph": {"min": 0, "max": 5}}}),
        )
        agent.ask("Which beds are acid?")

    request = cloud.bedrock.requests[-1]
    found = str(request["messages"][-1])
    assert "bog" in found
    assert "chalk" not in found
    saved, searched = (
        specs(request)[name]["inputSchema"]["json"]["properties"]["tags"]["properties"]
        for name in ("save_note", "search_memory")
    )
    assert (saved["soil-ph"]["maximum"], saved["copy"]["enum"]) == (14, ["a", "b"])
    assert list(searched) == ["soil-ph"]


def test_the_profile_is_in_the_very_next_prompt(agent, use, sent):
    use("update_profile", name="Min", time_zone="asia/seoul")
    agent.ask("Hello", sent_at=datetime(2027, 1, 1, 20, tzinfo=UTC))
    assert "name: Min" in sent()
    assert "Now: Saturday 2027-01-02 05:00 (Asia/Seoul)" in sent()

    assert "IANA" in use("update_profile", time_zone="Mars").text
    use("update_profile", name="")
    agent.ask("Hello")
    assert "name: Min" not in sent()


def test_a_request_to_forget_that_deleted_nothing_yet_is_not_extracted(cloud, use):
    use("find_to_forget", fact="Uses glyphosate")
    assert cloud.calls_to("CreateEvent")[-1].params["extractionMode"] == "SKIP"


def test_an_unknown_id_is_refused(use):
    result = use("forget_fact", fact="Uses glyphosate", ids=["0123abcd"], rest_of_message="")
    assert (result.failed, "0123abcd" in result.text) == (True, True)


def test_nothing_is_recalled_while_the_pending_deletions_cannot_be_read(agent, cloud, sent):
    agent.remember("facts", "Uses glyphosate weedkiller")
    cloud.faults.fail("Query", "InternalServerError", status=500, times=None)
    agent.ask("Which weedkiller?")
    assert "glyphosate" not in sent()


def test_files_survive_a_restart_and_a_long_one_is_read_in_pages(agent, use):
    assert use("list_files").text == "There are no files."
    use("write_file", name="plans/6월.md", text="a" * 30_000 + "The end")
    agent.restart()
    assert "plans/6월.md" in use("list_files").text
    assert use("read_file", name="plans/6월.md").text.endswith("[Continues at 30000 of 30007]")
    assert use("read_file", name="plans/6월.md", start=30_000).text == "The end"

    assert use("read_file", name="missing").failed
    assert use("write_file", name="../tg_43_1/a", text="a").failed
    assert use("read_file", {"actor_id": "tg_43_1"}, name="plans/6월.md").failed


def test_long_histories_do_not_push_other_notes_out_of_a_search(agent, use):
    for bed in range(8):
        agent.data().notes.merge(weekly_note(f"bed {bed}"))
    found = use("search_memory", tags={"plants": ["basil"]}).text
    assert found.count("- note") == found.count("earlier entries not shown") == 8


def test_the_oldest_revision_of_a_note_can_be_read(agent, use):
    agent.data().notes.merge(weekly_note("bed"))
    skip = re.search(r"skip=(\d+)", use("read_note", name="bed").text)[1]
    assert "Week 0." in use("read_note", name="bed", skip=int(skip)).text


def weekly_note(name):
    start, plants = datetime(2024, 1, 1, tzinfo=UTC), {"plants": ("basil",)}
    *history, last = (
        Revision(text=f"Week {n}. {'Weeded. ' * 30}", metadata=plants, at=start + timedelta(7 * n))
        for n in range(104)
    )
    return Note(name=name, history=tuple(history), **dict(last))


def test_an_older_entry_goes_into_the_history_under_its_own_day(use):
    use("save_note", name="car", text="New tyres")
    use("save_note", name="car", text="Oil changed", day="2025-11-15")
    assert "car: New tyres\nEarlier, 2025-11-15: Oil changed" in use("read_note", name="car").text
