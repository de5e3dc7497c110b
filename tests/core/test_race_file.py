import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pollwatch.errors import PollwatchError
from pollwatch.race import Race, load_race, parse_race
from pollwatch.race.polls import PollSettings
from pollwatch.race.posts import PostSettings

SMALLEST = 'name = "R"\n[[candidates]]\nname = "Alder"\n'


def test_the_smallest_file_gets_defaults():
    race = parse_race(SMALLEST)
    assert race.candidates[0].aliases == race.candidates[0].poll_names == ("Alder",)
    assert [source.kind for source in race.sources] == ["bluesky"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "name is missing"),
        ('name = "R"', "candidates is missing"),
        ('name = "R"\ncandidates = []', "candidates is empty"),
        (SMALLEST.replace("name", "nmae", 1), "unknown key nmae"),
        (SMALLEST + 'alias = ["a"]', "unknown key candidates[1].alias"),
        (SMALLEST + 'aliases = "a"', "candidates[1].aliases must be a list"),
        (SMALLEST + 'aliases = [" "]', "candidates[1].aliases[1] is empty"),
        (SMALLEST + 'color = "red"', "is not a colour"),
        (SMALLEST + '[[candidates]]\nname = "alder"', 'two candidates are named "alder"'),
        (SMALLEST + '[polls]\nsince = "soon"', "polls.since"),
        (SMALLEST + "[forecast]\nthreshold = nan", "forecast.threshold"),
        (SMALLEST + '[[subscribers]]\nname = "a"', "either url_env"),
        (SMALLEST + '[[subscribers]]\nname = "a"\nurl_env = "slack://x"', "environment variable"),
        (SMALLEST + '[[subscribers]]\nname="a"\nurl_env="U"\ncandidates=["Z"]', "not a candidate"),
        (SMALLEST + "aliases = [", "not valid TOML"),
        ("name = " + "[" * 5000, "nested too deeply"),
    ],
    ids=lambda value: value[-30:],
)
def test_a_bad_file_gets_one_line_that_names_the_cause(text, cause):
    with pytest.raises(PollwatchError) as error:
        parse_race(text)
    assert str(error.value).startswith("race.toml: ") and cause in str(error.value)
    assert "\n" not in str(error.value)


def test_a_file_saved_by_notepad_reads_the_same(tmp_path):
    (tmp_path / "race.toml").write_text(SMALLEST, encoding="utf-8-sig", newline="\r\n")
    assert load_race(tmp_path).names == ["Alder"]


KEYS = [*Race.model_fields, *PollSettings.model_fields, *PostSettings.model_fields, "kind", "argv"]
values = st.recursive(
    st.sampled_from(
        ['"x"', '""', '"command"', '"x"', "-1", "1e400", "9" * 30, "true", "2019-03-01"]
    ),
    lambda inner: (
        st.lists(inner, max_size=3).map(lambda items: f"[{', '.join(items)}]")
        | st.tuples(st.sampled_from(KEYS), inner).map(lambda pair: "{{{} = {}}}".format(*pair))
    ),
    max_leaves=5,
)
lines = (
    st.tuples(st.sampled_from(KEYS), values).map(" = ".join)
    | st.sampled_from(["[polls]", "[posts]", "[forecast]", "[[sources]]", "[[subscribers]]"])
    | st.text(max_size=8)
)


@settings(max_examples=300)
@given(st.lists(lines, max_size=1), st.lists(lines, max_size=3))
def test_any_file_gives_a_race_or_a_clear_error(before, after):
    try:
        assert parse_race("\n".join([*before, SMALLEST, *after])).names == ["Alder"]
    except PollwatchError as error:
        assert str(error).startswith("race.toml: ")
