"""Times as people write them. The expected values come from the standard library."""

import datetime as dt
import email.utils
import io
import random

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import gpulink as gl
from gpulink.reading.times import duration, moment

pytestmark = pytest.mark.filterwarnings("ignore::gpulink.errors.GpulinkNotice")


def path_with(times):
    """A path, whose links are listed in the order in which `links()` returns them."""
    return {"source": np.arange(len(times)), "target": np.arange(len(times)) + 1, "time": times}


def in_file(times, **options):
    text = pd.DataFrame(path_with(times)).to_csv(index=False)
    return gl.read(io.StringIO(text), time="time", **options).links()["time"].tolist()


def moments(zoned):
    rng = random.Random(0)
    zones = [dt.timezone(dt.timedelta(minutes=m)) for m in (-480, 0, 60, 330)] if zoned else [dt.UTC]
    return [dt.datetime.fromtimestamp(60 * rng.randrange(3 * 10**7), rng.choice(zones)) for _ in range(60)]


def in_utc(times):
    return [time.astimezone(dt.UTC).replace(tzinfo=None) for time in times]


@pytest.mark.parametrize(
    "form",
    [
        *("%Y-%m-%d %H:%M", "%Y-%m-%dT%H:%M:%SZ", "%Y-%m-%dT%H:%M:%S.%f%z", "%Y-%m-%d %H:%M:%S %z"),
        *("%Y/%m/%d %H:%M UTC", "%d/%m/%Y %H:%M", "%-m/%-d/%y %-I:%M %p", "%d.%m.%Y, %H:%M:%S"),
        *("%-d %b %Y %H:%M", "%A, %B %-d, %Y at %-I:%M%P", "%d-%b-%y %H:%M", "%a %b %e %H:%M:%S %Y"),
        *("%a %b %d %H:%M:%S %z %Y", "%d/%b/%Y:%H:%M:%S %z", "%Y%m%dT%H%M%S%z", "%H:%M %d %B %Y"),
        *("%a %b %d %Y %H:%M:%S GMT%z (Some Standard Time)", "%Y年%-m月%-d日 %H:%M"),
    ],
)
def test_date_times_in_many_forms(form):
    times = moments(zoned="%z" in form)
    assert in_file([time.strftime(form) for time in times]) == in_utc(times)


@pytest.mark.parametrize("form", ["%Y-%m-%d", "%Y%m%d", "%-d %b %Y", "%b %-d, %Y", "%m/%d/%Y", "%G-W%V-%u"])
def test_days_in_many_forms(form):
    days = [time.replace(hour=0, minute=0) for time in moments(zoned=False)]
    assert in_file([day.strftime(form) for day in days]) == in_utc(days)


def test_the_dates_of_mail_headers():
    written = [email.utils.format_datetime(time) for time in moments(zoned=True)]
    written += ["Mon, 14 May 2001 16:39:00 -0700 (PDT)", "3 Jan 01 09:15 EST", "Wed, 3 Jan 2001 9:15:00 GMT"]
    assert in_file(written) == in_utc(map(email.utils.parsedate_to_datetime, written))


def test_one_column_may_mix_forms():
    expected = [dt.datetime(2024, 1, 3), dt.datetime(2024, 2, 1), dt.datetime(2024, 3, 22, 0, 30)]
    assert in_file(["the 3rd of January 2024", "Feb 2024", "2024-03-22 12:30 a.m."]) == expected


def test_the_whole_column_or_an_option_settles_the_order_of_day_and_month():
    assert in_file(["01/02/2024", "13/02/2024"])[0] == dt.datetime(2024, 2, 1)
    assert in_file(["01/02/2024", "02/13/2024"])[0] == dt.datetime(2024, 1, 2)
    assert in_file(["01/02/2024"], dayfirst=True) == [dt.datetime(2024, 2, 1)]
    assert in_file(["01/02/2024"], dayfirst=False) == [dt.datetime(2024, 1, 2)]


@pytest.mark.parametrize(
    ("times", "message"),
    [
        (["03/03/2024", "01/02/2024"], "line 3: the time '01/02/2024' may have its day or .* dayfirst=True"),
        (["13/01/2024", "01/13/2024"], "line 3: the time '01/13/2024' has day and month in another order"),
        (["24-01-13", "24-01-14"], "line 2: the time '24-01-13' may start or end with its year"),
        (["2024-01-01", "2024-02-30"], "line 3: the time '2024-02-30' cannot be read as a date"),
        (["2024-01-01 10:00", "2024-01-01 25:00"], "line 3: .* cannot be read"),
        (["3 Jan 2024 10:00 IST"], "line 2: .* cannot be read"),
        (["3 Jan", "4 Jan"], "line 2: .* cannot be read"),
        (["10:15", "10:16"], "line 2: .* cannot be read"),
        (["2024-01-01 10:00+01:00", "2024-01-01 11:00"], "line 3: .* has no zone"),
        (["2024-01-01", "17"], "line 3: the time '17' cannot be read as a date"),
        (["17", "2024-01-01"], "line 3: the time '2024-01-01' is not a number"),
        (["1", "inf"], "line 3: the time inf is not finite"),
        *(([first, none], "line 3 lacks its time") for first in ("1", "3 Jan 2024") for none in ("", "NA")),
    ],
)
def test_a_bad_time_is_named_with_its_line(times, message):
    with pytest.raises(gl.InputError, match=message):
        in_file(times)


@pytest.mark.parametrize(
    "column",
    [
        list,
        lambda times: pd.to_datetime(times, utc=True).tz_convert("Asia/Tokyo").to_series(),
        lambda times: pd.Series(in_utc(times)).astype("datetime64[ns]"),
        lambda times: pd.Series(in_utc(times)).astype("category"),
        lambda times: pd.Series(in_utc(times)).dt.to_period("min"),
        lambda times: np.array(in_utc(times), "datetime64[m]"),
        lambda times: pa.array(times, pa.timestamp("ms", "UTC")),
    ],
)
def test_typed_dates(column):
    times = moments(zoned=True)
    assert gl.Graph(path_with(column(times)), time=True).links()["time"].tolist() == in_utc(times)
    with pytest.raises(gl.InputError, match=r"row 1 .* lacks its time"):
        gl.Graph(path_with(pd.Series([times[0], pd.NaT])), time=True)


def test_numbers_stay_numbers():
    assert in_file([-3, 2.5, 1289241911]) == [-3, 2.5, 1289241911]
    assert in_file([20240131, 20240132]) == [20240131, 20240132]
    assert in_file(["1,5", "2"]) == [1.5, 2]


def test_dates_in_a_sheet(tmp_path):
    times = [dt.datetime(2024, 1, 2), dt.datetime(2024, 2, 1, 9, 30)]
    pd.DataFrame(path_with(times)).to_excel(tmp_path / "mail.xlsx", index=False)
    assert gl.read(tmp_path / "mail.xlsx", time=True).links()["time"].tolist() == times


@pytest.mark.parametrize(
    ("text", "time"),
    [
        ("1 2 2024-01-02 09:30\n2 3 2024-01-03 10:00\n", True),
        ("1 2 2024-01-02 09:30\n2 3 2024-01-03 10:00\n", 2),
        ("from,to,date,time\na,b,2 Jan 2024,09:30\nb,c,3 Jan 2024,10:00\n", "date"),
    ],
)
def test_a_time_of_day_in_the_next_column_is_kept(text, time):
    times = gl.read(io.StringIO(text), time=time).links()["time"].tolist()
    assert times == [dt.datetime(2024, 1, 2, 9, 30), dt.datetime(2024, 1, 3, 10)]


def test_a_cut_is_read_like_a_cell():
    start = dt.datetime(2024, 1, 1, tzinfo=dt.UTC)
    forms = ["2024-01-01", "1 Jan 2024 01:00 +0100", "2024", 2024, 20240101, start, start.date()]
    for cut in [*forms, pd.Timestamp(start), np.datetime64("2024-01-01")]:
        assert moment("cut", cut, dated=True) == start.timestamp()
    for cut in ("01/02/2024", 17, "soon", pd.NaT):
        with pytest.raises(gl.InputError, match="cut must be a date"):
            moment("cut", cut, dated=True)
    with pytest.raises(gl.InputError, match="plain numbers"):
        moment("cut", "2024-01-01", dated=False)


def test_lengths_of_time():
    for length in ("1.5d", "36 hours", "1d 12h", "2160min", dt.timedelta(1.5), np.timedelta64(36, "h")):
        assert duration("half_life", length, dated=True) == 36 * 3600
    assert duration("half_life", "12mo", dated=True) == duration("half_life", "1y", dated=True)
    for length in (30, "30", "1m", "-3d", "d"):
        with pytest.raises(gl.InputError, match="with its unit"):
            duration("half_life", length, dated=True)


def test_times_that_come_before_the_ends_are_not_taken_for_nodes():
    text = "1700000000 1 2\n1700000009 2 3\n"
    with pytest.raises(gl.InputError, match="column 0 looks like times"):
        gl.read(io.StringIO(text), time=True)
    assert gl.read(io.StringIO(text), time=0).nodes.tolist() == [1, 2, 3]
    assert gl.read(io.StringIO("1700000000 1700000001 2\n"), time=True).links().time.tolist() == [2]


def test_a_length_of_time_is_not_preferred_to_a_column_of_dates():
    text = "from,to,response_time,sent\na,b,3,2024-01-02\n"
    with pytest.raises(gl.InputError, match="could mean the column sent or response_time"):
        gl.read(io.StringIO(text), time=True)
