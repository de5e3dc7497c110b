from pollwatch.features.coverage import Claim
from pollwatch.times import HOUR, MINUTE
from tests.core.support import START, Live, load, make_race, post, steady, windows

TWO_SOURCES = '[[sources]]\nkind = "bluesky"\n[[sources]]\nkind = "bluesky"\nname = "second"'


def hours_that_are(coverage, store, candidate="Birch"):
    times = windows(store, candidate).filter(coverage=coverage)["time"]
    return ((times - START) // HOUR).to_list()


def test_an_empty_hour_in_a_busy_file_is_a_gap_with_no_features(tmp_path):
    race, store = make_race(tmp_path)
    load(race, store, steady(hour for hour in range(72) if hour != 50))
    assert hours_that_are("missing", store) == [50]
    assert windows(store).filter(coverage="missing")["posts"].null_count() == 2


def test_posts_that_name_nobody_prove_that_a_zero_is_true(tmp_path):
    race, store = make_race(tmp_path)
    load(race, store, steady(range(5), text="about the weather"))
    assert windows(store).select("coverage", "posts").unique().rows() == [("complete", 0)]


def test_nights_that_are_always_quiet_are_not_gaps_but_a_silent_day_is(tmp_path):
    race, store = make_race(tmp_path)
    hours = [hour for hour in range(24 * 6) if hour % 24 >= 6 and hour != 24 * 4 + 15]
    load(race, store, steady(hours))
    assert [hour for hour in hours_that_are("missing", store) if hour > 48] == [24 * 4 + 15]


def test_a_gap_shows_even_when_times_are_rounded_to_the_hour(tmp_path):
    race, store = make_race(tmp_path)
    hours = [hour for hour in range(60) if hour != 40]
    load(race, store, [post(f"{h}-{n}", START + h * HOUR) for h in hours for n in range(20)])
    assert (hours_that_are("missing", store), hours_that_are("partial", store)) == ([40], [])


def test_an_hour_that_a_file_stops_in_is_partial_until_the_rest_arrives(tmp_path):
    race, store = make_race(tmp_path)
    posts = steady(range(30), each=60)
    load(race, store, posts[:-45])
    assert hours_that_are("partial", store) == [29]
    load(race, store, posts[-45:])
    assert hours_that_are("partial", store) == []


def test_a_long_gap_is_missing_to_its_end_and_a_later_file_fills_it(tmp_path):
    race, store = make_race(tmp_path)
    load(race, store, steady([*range(48), *range(1000, 1010)], each=10))
    assert hours_that_are("missing", store) == list(range(48, 1000))
    load(race, store, steady(range(48, 1000), each=10))
    assert hours_that_are("missing", store) == []


def test_claims_make_hours_complete_partial_or_missing(tmp_path):
    live = Live(*make_race(tmp_path, settings=""))
    live.send(START, claims=(Claim(START, START + 30 * MINUTE),))
    live.send(START, claims=(Claim(START + 30 * MINUTE, START + 90 * MINUTE),))
    live.send(START, claims=(Claim(START + 3 * HOUR, START + 4 * HOUR, "Alder"),))
    live.send(START + 5 * HOUR, reached=START + 4 * HOUR)
    live.advance(START + 4 * HOUR + 5 * MINUTE)
    coverage = {n: windows(live.monitor.store, n)["coverage"].to_list() for n in ("Alder", "Birch")}
    assert coverage["Alder"] == ["complete", "partial", "missing", "complete"]
    assert coverage["Birch"] == ["complete", "partial", "missing", "missing"]


def test_losing_one_of_two_sources_is_partial_until_it_leaves_the_race(tmp_path):
    race, store = make_race(tmp_path, TWO_SOURCES)
    live = Live(race, store)
    live.send(
        START, source="second", claims=(Claim(START, START + HOUR),), reached=START + 2 * HOUR
    )
    live.send(START, claims=(Claim(START, START + 4 * HOUR),), reached=START + 4 * HOUR)
    live.advance(START + 2 * HOUR + 5 * MINUTE)
    Live(*make_race(tmp_path, settings="")).advance(START + 4 * HOUR + 5 * MINUTE)
    assert (hours_that_are("complete", store), hours_that_are("partial", store)) == ([0, 2, 3], [1])


def test_a_scraper_that_is_cut_off_at_the_same_hour_every_day_leaves_gaps(tmp_path):
    race, store = make_race(tmp_path)
    hours = [hour for hour in range(24 * 6) if hour % 24 >= 21]
    load(race, store, steady(hours))
    assert hours_that_are("complete", store) == hours


def test_the_hour_that_a_busy_file_starts_late_in_is_partial(tmp_path):
    race, store = make_race(tmp_path)
    load(race, store, steady([0], each=60)[55:])
    load(race, store, steady([1, 2], each=60))
    assert (hours_that_are("partial", store), hours_that_are("complete", store)) == ([0], [1, 2])


def test_a_thin_file_does_not_turn_a_live_sources_outage_into_zeros(tmp_path):
    race, store = make_race(tmp_path, settings="")
    live, end = Live(race, store), START + 6 * HOUR
    live.send(START, claims=(Claim(START, START + HOUR), Claim(end - HOUR, end)), reached=end)
    live.advance(end + 5 * MINUTE)
    load(race, store, steady([1, 4], each=1))
    assert (hours_that_are("partial", store), hours_that_are("missing", store)) == ([1, 4], [2, 3])
    load(race, store, steady(range(1, 5), each=60))
    assert hours_that_are("complete", store) == list(range(6))


def test_posts_with_a_date_and_no_time_make_whole_days(tmp_path):
    race, store = make_race(tmp_path, 'step = "day"\nsources = []')
    load(
        race, store, [post(f"{d}-{n}", START + 24 * d * HOUR) for d in range(6) for n in range(50)]
    )
    assert {48, 72, 96} <= set(hours_that_are("complete", store))
