from datetime import date

import pytest

from pollwatch.errors import PollwatchError
from pollwatch.features.ballot import Ballot
from pollwatch.features.questions import Answer, grade_rank
from pollwatch.offline.poll_proposal import propose_candidates
from tests.polls.support import make_race, read, shares_of

WIDE = "pollster,start_date,end_date,sample_size,Red,Blue\n"
GOOD = "One,2021-03-14,2021-03-16,1500,41.5,38\n"


@pytest.mark.parametrize(
    "text",
    [
        WIDE + GOOD,
        "Polls of 2021\n\nPolling Firm;Fieldwork Start;Fieldwork End;Sample;Red;Blue\n"
        "One;14.03.2021;16.03.2021;1.500;41,5;38,0\n",
        'Pollster,Dates,Sample,Red (R),Blue %\nOne[3],"Mar 14-16, 2021","1,500",41.5%,38%\n',
        "firm,startdate,enddate,n,rawpoll_red,rawpoll_blue,adjpoll_red\n"
        "One,3/14/21,3/16/21,1500,0.415,0.38,0.5\n",
        "pollster,start,end,sample_size,answer,pct\n"
        "One,14 March 2021,16 March 2021,1500.0,Red,41.5\n"
        "ONE,14 March 2021,16 March 2021,1500.0,Blue,38\n",
    ],
)
def test_every_layout_gives_the_same_question(tmp_path, text):
    (question,) = read(tmp_path, text).questions
    found = Ballot(make_race().candidates).positions(question.answers)
    assert [question.answers[found[number]].share for number in (0, 1)] == [41.5, 38]
    assert (question.pollster, question.sample_size, len(question.answers)) == ("One", 1500, 2)
    assert (question.start, question.end) == (date(2021, 3, 14), date(2021, 3, 16))


@pytest.mark.parametrize(
    ("cell", "start", "end"),
    [
        ("May 29-Jun 4, 2019", "2019-05-29", "2019-06-04"),
        ("Sept. 17 – 20, 2019", "2019-09-17", "2019-09-20"),
        ("17–20 Sep 2019", "2019-09-17", "2019-09-20"),
        ("28 Dec – 2 Jan 2020", "2019-12-28", "2020-01-02"),
        ("Dec 28, 2019 - Jan 2, 2020", "2019-12-28", "2020-01-02"),
        ("9/17 - 9/20/2019", "2019-09-17", "2019-09-20"),
        ("9/17-20/19", "2019-09-17", "2019-09-20"),
        ("17.-20.09.2019", "2019-09-17", "2019-09-20"),
        ("2019-09-17 to 2019-09-20", "2019-09-17", "2019-09-20"),
        ("30-Jul-19", "2019-07-30", "2019-07-30"),
    ],
)
def test_fieldwork_may_be_a_range(tmp_path, cell, start, end):
    (question,) = read(tmp_path, f'Pollster,Dates,Red,Blue\nOne,"{cell}",40,38\n').questions
    assert (str(question.start), str(question.end)) == (start, end)


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("Two,7/13/2020,7/14/20220,900,40,38", 'end_date "7/14/20220" is not a date'),
        ("Two,2002-07-12,2020-07-14,900,40,38", "lasts over 185 days"),
        ("Two,2020-07-15,2020-07-14,900,40,38", "ends before it starts"),
        ("Two,2091-07-12,2091-07-14,900,40,38", "is in the future"),
        ("Two,2020-07-12,2020-07-14,900,140,38", 'Red "140" is not a share'),
        ("Two,2020-07-12,2020-07-14,900,-1,38", 'Red "-1" is not a share'),
        ("Two,2020-07-12,2020-07-14,900,#REF!,38", 'Red "#REF!" is not a share'),
        ("Two,2020-07-12,2020-07-14,900,90,80", "add up to far over 100"),
        ("Two,2020-07-12,2020-07-14,900,0.4,0.38", "fractions among percentages"),
    ],
)
def test_an_impossible_row_is_set_aside_by_its_line(tmp_path, row, cause):
    file = read(tmp_path, f"{WIDE}{GOOD}\n{row}\n{GOOD * 3}")
    assert {question.pollster for question in file.questions} == {"One"}
    (fault,) = file.faults
    assert "polls.csv, line 4: " in fault and cause in fault


def test_dates_that_a_spreadsheet_swapped_are_set_aside(tmp_path):
    file = read(tmp_path, f"{WIDE}One,7/15/21,7/19/21,900,40,38\nTwo,2007-08-21,2007-08-21,9,4,3\n")
    assert len(file.questions) == 1
    assert "swapped by a spreadsheet" in file.faults[0]


def test_one_date_in_the_other_order_is_a_slip(tmp_path):
    rows = "".join(f"One,3/{day}/21,3/{day}/21,900,40,38\n" for day in range(13, 28))
    file = read(tmp_path, f"{WIDE}{rows}One,28/3/21,28/3/21,900,40,38\n")
    assert (len(file.questions), file.rows_set_aside) == (15, 1)


def test_an_ambiguous_date_is_refused_until_its_order_is_set(tmp_path):
    text = f"{WIDE}One,01/02/2021,03/02/2021,900,40,38\n"
    with pytest.raises(PollwatchError, match=r'"01/02/2021" could be day first.*date_order'):
        read(tmp_path, text)
    race = make_race(polls='date_order = "day_first"')
    assert read(tmp_path, text, race).questions[0].end == date(2021, 2, 3)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "is empty"),
        ("<!DOCTYPE html><html></html>", "web page"),
        ("pollster,Red,Blue\nOne,40,38\n", "no date column"),
        ("pollster,date,Green\nOne,2021-03-14,40\n", "named Red, Blue; it has Green"),
        ("pollster,date,answer,pct\nOne,2021-03-14,Green,40\n", "named Red, Blue; it has Green"),
        ("pollster,date,answer\nOne,2021-03-14,Red\n", "no share column"),
        ("pollster,date,Red\nOne,soon,40\n", 'line 2: date "soon" is not a date'),
    ],
)
def test_an_unusable_file_is_refused_with_its_cause(tmp_path, text, cause):
    with pytest.raises(PollwatchError, match=cause):
        read(tmp_path, text)


def test_unknown_headings_are_mapped_in_the_race_file(tmp_path):
    race = make_race(polls='[polls.columns]\npollster = "Wer"\nend_date = "Bis"\ngrade = "Güte"')
    file = read(tmp_path, "Wer,Bis,Red,Blue\nEins,2021-03-14,40,38\n", race)
    assert (file.questions[0].pollster, file.questions[0].end) == ("Eins", date(2021, 3, 14))
    assert '"Güte"' in file.notes[0]


def test_a_candidate_who_was_not_asked_about_has_no_share(tmp_path):
    rows = [f"One,2021-03-1{n},40,{cell}\n" for n, cell in enumerate([-1, -1, -1, "n/a", "", "<1"])]
    file = read(tmp_path, "pollster,date,Red,Blue\n" + "".join(rows))
    assert [shares_of(q).get("Blue") for q in file.questions] == [None] * 5 + [0.5]


def test_other_figures_in_a_wide_file_are_not_answers(tmp_path):
    text = "pollster,date,Red,Blue,Green,MoE,Voted last time,Notes\nOne,2021-03-14,40,38,9,3,77,x\n"
    assert shares_of(read(tmp_path, text).questions[0]) == {"Red": 40, "Blue": 38, "Green": 9}


def test_parties_reported_apart_add_up_to_their_union(tmp_path):
    text = "pollster,date,Red+Pink,Red,Pink,Blue\nOne,2021-03-14,,30,6,38\n"
    (question,) = read(tmp_path, text, make_race(["Red+Pink", "Blue"])).questions
    assert shares_of(question)["Red+Pink"] == 36


def test_a_repeated_answer_starts_another_question(tmp_path):
    answers = ["Red,40", "Blue,38", "Red,44", "Green,30"]
    text = "pollster,date,answer,pct\n" + "".join(f"One,2021-03-14,{a}\n" for a in answers)
    assert [shares_of(question) for question in read(tmp_path, text).questions] == [
        {"Red": 40, "Blue": 38},
        {"Red": 44, "Green": 30},
    ]


def test_facts_are_read_in_publishers_words(tmp_path):
    text = (
        "Pollster,Date,Population,Grade,Affiliation,internal,Red,Blue\n"
        "One,2021-03-14,Likely Voters - Democrat,A/B,None,FALSE,40,38\n"
        "Two,2021-03-14,Adults,2.5,Rep,FALSE,40,38\n"
        "Six,2021-03-14,RV,Missing,,TRUE,40,38\n"
    )
    facts = [
        (q.population, grade_rank(q.grade), q.partisan) for q in read(tmp_path, text).questions
    ]
    assert facts == [("lv", 2.5, ""), ("a", 2, "Rep"), ("rv", None, "internal")]


@pytest.mark.parametrize(
    ("name", "answers", "position"),
    [
        ("Grüne", [("SPD", ""), ("GRUNE", "")], 1),
        ("Red", [("Red Jr.", "Ann Red Jr."), ("Red Sr.", "Ann Red")], 1),
        ("Ann Red", [("Red", "Annabel B. Red")], 0),
        ("Ann Red", [("Red", "Tom Red")], None),
        ("Red", [("A. Red", "Ann Red"), ("T. Red", "Tom Red")], None),
        ("Approve", [("no", ""), ("yes", "")], 1),
    ],
)
def test_a_candidate_is_found_by_an_unambiguous_name(name, answers, position):
    ballot = Ballot(make_race([name]).candidates)
    assert ballot.positions([Answer(*answer, 1) for answer in answers]).get(0) == position


def test_those_who_reached_five_percent_in_the_main_contest_are_proposed(tmp_path):
    rows = ["question_id,pollster,date,party,answer,pct"]
    for n in range(1, 29):
        shares = {"Red": 40, "Blue": 7 if n > 14 else 2, "Fluke": 9 if n == 5 else 1}
        rows += [f"{n},One,2021-03-{n:02},A,{name},{share}" for name, share in shares.items()]
    (path := tmp_path / "polls.csv").write_text("\n".join([*rows, "99,One,2021-03-01,B,Green,80"]))
    proposal = propose_candidates(path)
    assert [candidate.name for candidate in proposal.candidates] == ["Red", "Blue"]
    assert proposal.where == {"party": "A"}
