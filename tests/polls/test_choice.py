import pytest
from msgspec.structs import replace

from pollwatch.errors import PollwatchError
from pollwatch.features.questions import Answer
from pollwatch.offline.poll_choice import choose
from pollwatch.offline.poll_repeats import SAME_POLL
from tests.polls.support import day, make_race, question

TWO = {"Red": 45, "Blue": 40}
FIELD = {"Red": 30, "Blue": 22, "Green": 20, "Grey": 12, "Undecided": 16}
HISTORY = [question(end, FIELD) for end in range(8)]


def reasons(questions, names=("Red", "Blue"), polls=""):
    choices = choose(make_race(names, polls), questions)
    return [next(c.left_out for c in choices if c.question is q) for q in questions]


def test_likely_voters_come_before_registered_voters_and_adults():
    questions = [question(0, TWO, population=population) for population in ("a", "lv", "rv")]
    assert reasons(questions) == [SAME_POLL, None, SAME_POLL]


def test_the_fullest_field_is_chosen():
    assert reasons([question(0, TWO), question(0, FIELD)]) == [SAME_POLL, None]


def test_a_what_if_with_a_new_name_loses_to_the_usual_field():
    what_if = {"Red": 20, "Blue": 15, "Green": 15, "Grey": 9, "Star": 30}
    assert reasons([*HISTORY, question(9, what_if), question(9, FIELD)])[-2:] == [SAME_POLL, None]


def test_a_better_question_published_later_does_not_replace_the_first():
    first, later = question(0, TWO, population="a"), question(0, TWO, population="lv", lag=5)
    assert reasons([first, later]) == [None, SAME_POLL]


@pytest.mark.parametrize("names", [("Red", "Blue"), ("Red", "Blue", "Grey")])
def test_a_head_to_head_in_a_crowded_race_is_left_out(names):
    assert reasons([*HISTORY, question(9, TWO)], names)[-1] == "a head-to-head"


def test_two_way_polls_count_beside_a_minor_outsider():
    assert reasons([question(0, TWO | {"Green": 8}), question(1, TWO)]) == [None, None]


def test_another_matchup_is_left_out():
    assert reasons([question(0, {"Red": 45, "Green": 40})]) == ["another matchup, with Green"]


def test_a_field_without_the_leader_is_left_out():
    without = question(9, {"Blue": 30, "Green": 28, "Grey": 20})
    assert reasons([*HISTORY, without], ("Red", "Blue", "Green"))[-1] == "its field leaves out Red"


def test_a_field_that_stays_narrow_becomes_the_race():
    narrow = [question(end, TWO) for end in range(9, 15)]
    assert reasons(HISTORY + narrow)[-4:] == [None] * 4


def test_a_stated_withdrawal_narrows_the_field_at_once():
    polls = f"left = {{ Green = {day(8)}, Grey = {day(8)} }}"
    assert (
        reasons([*HISTORY, question(9, TWO)], ("Red", "Blue", "Green", "Grey"), polls)[-1] is None
    )


def test_a_candidate_counts_from_the_day_they_join():
    matchups = [question(end, {"Red": 45, "Green": 40}) for end in (0, 9)]
    polls = f"joined = {{ Green = {day(5)} }}\nleft = {{ Blue = {day(4)} }}"
    found = reasons(matchups, ("Red", "Blue", "Green"), polls)
    assert found == ["another matchup, with Green", None]


@pytest.mark.parametrize("polls", ['region = "iowa"', 'where = { state = "Iowa" }'])
def test_a_state_race_is_a_setting(polls):
    questions = [question(n, TWO, region=region) for n, region in enumerate(["U.S.", "Iowa"])]
    assert reasons(questions) == [None, "a poll of Iowa"]
    assert reasons(questions, polls=polls) == ["national", None]


def test_dates_and_column_values_narrow_the_race():
    parties = ["A", "A", "B", "A"]
    questions = [question(n, TWO, details={"party": party}) for n, party in enumerate(parties)]
    polls = f'since = {day(1)}\nuntil = {day(2)}\nwhere = {{ Party = "a" }}'
    assert reasons(questions, polls=polls) == [
        f"before {day(1)}",
        None,
        "party is B",
        f"after {day(2)}",
    ]


def test_a_filter_on_a_column_that_no_poll_has_is_refused():
    with pytest.raises(PollwatchError, match=r'no column "prty" \(is it "party"'):
        reasons([question(0, TWO, details={"party": "A"})], polls='where = { prty = "A" }')


def test_approval_of_two_people_is_never_averaged_as_one():
    questions = [question(0, {"yes": 40, "no": 50}, subject=name) for name in ("Red", "Blue")]
    with pytest.raises(PollwatchError, match="about both Blue and Red"):
        reasons(questions, ["Approve"])


def test_a_namesake_never_stands_in_for_a_candidate():
    def offering(end, *label):
        return replace(question(end, {}), answers=(Answer(*label, 40), Answer("Blue", "", 30)))

    namesake = offering(1, "T. Red", "Tom Red")
    choices = choose(make_race(), [offering(0, "Red Sr.", "Ann Red"), namesake])
    assert ["Red" in choice.shares for choice in choices] == [True, False]
    with pytest.raises(PollwatchError, match="Red could be Ann Red or Tom Red"):
        choose(make_race(), [offering(0, "A. Red", "Ann Red"), namesake])


def test_a_tracking_poll_counts_for_its_new_days():
    tracker = [question(end, TWO, days=4) for end in (3, 4, 6, 20)]
    assert [choice.fresh for choice in choose(make_race(), tracker)] == [1, 0.25, 0.5, 1]


def test_a_poll_under_another_name_in_another_file_counts_once():
    questions = [
        question(3, TWO, "HarrisX", days=3, source="a"),
        question(3, TWO, "Harris Insights", lag=2, source="b"),
        question(3, {"Red": 47, "Blue": 40}, "Other", source="b"),
    ]
    assert reasons(questions) == [None, "the same poll is used from another file", None]


def test_a_poll_with_no_publication_date_is_known_two_days_after_it_ends():
    undated = replace(question(0, TWO), published=None)
    typed_at_once = replace(undated, imported=day(1))
    published = [choose(make_race(), [q])[0].published for q in (undated, typed_at_once)]
    assert published == [day(2), day(1)]
