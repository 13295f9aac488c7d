"""Parse the reset time in a usage limit message."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import date, datetime, time, timedelta, timezone, tzinfo
from zoneinfo import ZoneInfo, available_timezones

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_WEEKDAYS = ("mon", "tue", "wed", "thu", "fri", "sat", "sun")
_UNIT_SECONDS = {"d": 86400, "h": 3600, "m": 60, "s": 1}
_FLAGS = re.IGNORECASE | re.ASCII

_RESET_PHRASE = r"\b(?:resets?|try again|continuing automatically|available again|regain access)"
_MONTH = rf"(?:{'|'.join(_MONTHS)})[a-z]*\.?"
_DAY = r"\d{1,2}(?:st|nd|rd|th)?"
_DURATION_PART = (
    r"(\d{1,6}(?:\.\d+)?) ?(d(?:ays?)?|h(?:ou)?r?s?|m(?:in(?:ute)?s?)?|s(?:ec(?:ond)?s?)?)"
)
_DURATION_PART += r"(?![a-z])"  # a digit may follow, as in 2h5m
_DURATION = re.compile(
    rf"{_RESET_PHRASE} (?:in|after) (?:about )?"
    rf"(less than a minute|(?:{_DURATION_PART},? ?(?:and )?)+)",
    _FLAGS,
)
_EPOCH = re.compile(r"limit reached ?\| ?(\d{10})\b", _FLAGS)
_ISO = re.compile(
    rf"{_RESET_PHRASE}(?: at| on)? (\d{{4}}-\d\d-\d\d[T ][\d:]{{5,8}}(?:Z|[+-][\d:]+))", _FLAGS
)
_UTC_DATE = re.compile(
    rf"{_RESET_PHRASE}(?: at| on)? (\d{{4}}-\d\d-\d\d)(?: at)? ([\d:]{{5,8}}) UTC", _FLAGS
)
_SPEND_CAP_DATE = re.compile(rf"spend limit reached\W+resets ({_MONTH} {_DAY})\b", _FLAGS)
_DAY_AND_TIME = re.compile(
    rf"{_RESET_PHRASE}(?: at| on| after)? "
    rf"(?:(?P<word>today|tomorrow|{'|'.join(_WEEKDAYS)})[a-z]*\.?,? )?"
    rf"(?:(?P<date>{_MONTH} {_DAY}|{_DAY} {_MONTH})(?:,? (?P<year>\d{{4}}))?,? )?(?:at )?"
    r"(?P<hour>\d{1,2})(?=:\d\d| ?[ap]\.?m\b)(?::(?P<minute>\d\d)(?::(?P<second>\d\d))?)?"
    r"(?: ?(?P<meridiem>[ap])\.?m\b\.?)?"
    r"(?: ?\((?P<zone>[\w/+:\- ]{1,60})\)| (?P<bare_zone>(?:UTC|GMT)(?:[+-][\d:]+)?"
    r"|(?-i:[A-Z]{2,4}T|MSK)\b))?",
    _FLAGS,
)
_OFFSET = re.compile(r"(?:UTC|GMT)?([+-])(\d{1,2}):?([0-5]\d)?", _FLAGS)
# The American meanings. Any other abbreviation gives no time, rather than a wrong one.
_ZONE_ABBREVIATIONS = {"PST": -8, "PDT": -7, "MST": -7, "MDT": -6, "CST": -6, "CDT": -5, "EST": -5}
_ZONE_ABBREVIATIONS |= {"EDT": -4, "CEST": 2, "JST": 9}

# Messages omit the seconds, so a time that has only just passed does not mean tomorrow.
_PAST_TIME_TOLERANCE = timedelta(minutes=2)
# Likewise, a date in the last week does not mean next year.
_PAST_DATE_TOLERANCE = timedelta(days=7)


def find_reset_time(text: str, now: datetime, *, same_day: bool = False) -> datetime | None:
    """`text` is one line, printed at `now`. With `same_day`, a time without a day is today's."""
    with suppress(ValueError, LookupError, OverflowError):  # no such time, date or zone
        if match := _EPOCH.search(text):
            return datetime.fromtimestamp(int(match[1])).astimezone()
        if match := _ISO.search(text):
            return datetime.fromisoformat(match[1])
        if match := _UTC_DATE.search(text):
            return datetime.fromisoformat(f"{match[1]}T{match[2]}Z")
        if match := _DURATION.search(text):
            parts = re.findall(_DURATION_PART, match[1], _FLAGS)
            seconds = sum(float(count) * _UNIT_SECONDS[unit[0].lower()] for count, unit in parts)
            return (now.astimezone() + timedelta(seconds=seconds if parts else 60)).astimezone()
        if match := _DAY_AND_TIME.search(_replace_time_words(text)):
            return _resolve_time(match, now.astimezone(), same_day)
        if match := _SPEND_CAP_DATE.search(text):  # a gateway resets its caps at midnight UTC
            return find_reset_time(f"resets {match[1]} at 00:00 UTC", now)
    return None


def parse_time(text: str, now: datetime) -> datetime | None:
    """Return the next time that matches all of `text`, such as `18:00` or `Mon 8am`."""
    message = _replace_time_words(f"resets {' '.join(text.split())}")
    return find_reset_time(message, now) if _DAY_AND_TIME.fullmatch(message) else None


def _replace_time_words(text: str) -> str:
    return text.replace(" noon", " 12pm").replace(" midnight", " 12am")


def _resolve_time(match: re.Match[str], now: datetime, same_day: bool) -> datetime | None:
    zone = _parse_zone((match["zone"] or match["bare_zone"] or "").replace(" ", ""))
    hour = int(match["hour"])
    if match["meridiem"]:
        if not 1 <= hour <= 12:
            return None
        hour = hour % 12 + (12 if match["meridiem"].lower() == "p" else 0)
    time_of_day = time(hour, int(match["minute"] or 0), int(match["second"] or 0))
    today, day_name = now.astimezone(zone).date(), (match["word"] or "").lower()
    if match["date"]:
        years = [int(match["year"])] if match["year"] else range(today.year - 1, today.year + 2)
        days = [day for year in years for day in _parse_date(match["date"], year)]
        earliest = None if match["year"] else now - _PAST_DATE_TOLERANCE
    elif day_name in ("today", "tomorrow") or (same_day and not day_name):
        days, earliest = [today + timedelta(days=day_name == "tomorrow")], None
    else:
        week = (today + timedelta(days=day_offset) for day_offset in range(-1, 8))
        days = [day for day in week if day_name in ("", _WEEKDAYS[day.weekday()])]
        earliest = now - _PAST_TIME_TOLERANCE
    candidates = (_combine_with_zone(day, time_of_day, zone) for day in days)
    return next(
        (candidate for candidate in candidates if not earliest or candidate >= earliest), None
    )


def _parse_date(text: str, year: int) -> Iterator[date]:
    month = next(number for number, name in enumerate(_MONTHS, 1) if name in text.lower())
    with suppress(ValueError):  # 29 February
        yield date(year, month, int(re.sub(r"\D", "", text)))


def _combine_with_zone(day: date, time_of_day: time, zone: tzinfo | None) -> datetime:
    """Resolve a time that DST makes ambiguous to the later one, as an early prompt fails."""
    wall_time = datetime.combine(day, time_of_day, zone)
    latest = max(wall_time.replace(fold=fold).timestamp() for fold in (0, 1))
    return datetime.fromtimestamp(latest, zone).astimezone(zone)


def _parse_zone(name: str) -> tzinfo | None:
    """Return None for the local zone, which a CLI prints as Etc/Unknown if it has no name."""
    if name.lower() in ("", "etc/unknown", "local", "localtime"):
        return None
    if name in _ZONE_ABBREVIATIONS:
        return timezone(timedelta(hours=_ZONE_ABBREVIATIONS[name]))
    if match := _OFFSET.fullmatch(name):
        offset = timedelta(hours=int(match[2]), minutes=int(match[3] or 0))
        return timezone(-offset if match[1] == "-" else offset)
    with suppress(LookupError, OSError):
        return ZoneInfo(name)
    return ZoneInfo({key.lower(): key for key in available_timezones()}[name.lower()])
