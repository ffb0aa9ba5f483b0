"""A summary as a heat map of days and hours. It needs matplotlib, which the `plot` extra installs."""

import logging
from datetime import date, timedelta
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib import colormaps, rc_context
from matplotlib.figure import Figure

from tfsed.errors import TfsedError
from tfsed.report.plot import PLAIN_TEXT_STYLE, save_figure
from tfsed.survey.summary import Period, Summary

MAX_PANEL_COUNT = 120
MAX_DAY_COUNT = 7500
_UNRECORDED_COLOR = "#d4d8de"

logger = logging.getLogger(__name__)


@rc_context(PLAIN_TEXT_STYLE)
def plot_heat_map(path: Path, summary: Summary) -> None:
    """Plot events per recorded hour, with a column for each site and a row for each class.

    The last row shows the hours recorded. Periods that were not recorded are gray, and not zero. If any
    duration is unknown, the plot shows counts.

    Args:
        path: The image: SVG or PDF by its suffix, and otherwise PNG.
        summary: From `summarize`, by day and hour at least.
    """
    periods = [period for period in summary.recorded_s if period.day and period.hour is not None]
    if not periods:
        raise TfsedError("a heat map needs counts by day and hour, from recordings with a known start")
    if len(periods) < len(summary.recorded_s):
        logger.warning("the heat map omits the recordings whose start is unknown")
    sites = sorted({period.site for period in periods})
    days = [period.day for period in periods if period.day]
    first_day = min(days)
    day_count = (max(days) - first_day).days + 1
    _check_size(len(sites), len(summary.labels), first_day, day_count)

    cells = {
        period: (sites.index(period.site), period.hour, (day - first_day).days)
        for period, day in zip(periods, days, strict=True)
    }
    shape = (len(sites), 24, day_count)
    is_recorded = np.zeros(shape, bool)
    hours = np.zeros(shape)
    for period, cell in cells.items():
        is_recorded[cell] = True
        hours[cell] += summary.recorded_s[period] / 3600
    counts = {label: np.zeros(shape) for label in summary.labels}
    for (period, label), count in summary.counts.items():
        if period in cells:
            counts[label][cells[period]] += count
    has_hours = not np.isnan(hours).any()
    divisor = np.where(is_recorded, hours if has_hours else 1, np.nan)
    unit = "events per hour" if has_hours else "events"
    rows = [(label or "all classes", counts[label] / divisor, unit, "YlOrRd") for label in summary.labels]
    if has_hours:
        rows.append(("recorded", np.where(is_recorded, hours, np.nan), "hours", "Blues"))

    figure = Figure(figsize=(2 + 4 * len(sites), 1 + 1.9 * len(rows)), layout="constrained")
    grid = figure.subplots(len(rows), len(sites), sharex=True, sharey=True, squeeze=False)
    for row_axes, (name, values, row_unit, colormap_name) in zip(grid, rows, strict=True):
        colormap = colormaps[colormap_name].with_extremes(bad=_UNRECORDED_COLOR)
        style = {"origin": "lower", "aspect": "auto", "interpolation": "nearest"}
        limits = {"extent": (-0.5, day_count - 0.5, 0, 24), "vmin": 0, "vmax": np.nanmax(values) or 1}
        for axes, site_values in zip(row_axes, values, strict=True):
            image = axes.imshow(site_values, colormap, **style, **limits)
        row_axes[0].set(ylabel=f"{name}\nhour of day", yticks=range(0, 25, 6))
        figure.colorbar(image, ax=row_axes, label=row_unit, pad=0.02, aspect=12)
    for top_axes, bottom_axes, site in zip(grid[0], grid[-1], sites, strict=True):
        top_axes.set_title(_format_title(site, periods))
        _set_day_ticks(bottom_axes, first_day, day_count)
    figure.supxlabel("gray: not recorded" if has_hours else "gray: no data", size="small")
    save_figure(figure, path)


def _check_size(site_count: int, class_count: int, first_day: date, day_count: int) -> None:
    if site_count * (class_count + 1) > MAX_PANEL_COUNT:
        raise TfsedError(
            f"a heat map has at most {MAX_PANEL_COUNT} panels. Received: {site_count} sites and "
            f"{class_count} classes; give --labels, or omit site or class from --by"
        )
    if day_count > MAX_DAY_COUNT:
        raise TfsedError(
            f"a heat map covers at most {MAX_DAY_COUNT} days. Received: {day_count} days from {first_day}; "
            "check the recorders' clocks"
        )


def _format_title(site: str, periods: list[Period]) -> str:
    zones = ", ".join(sorted({period.timezone for period in periods if period.site == site}))
    return f"{site.encode(errors='replace').decode()} ({zones})".strip()


def _set_day_ticks(axes: Any, first_day: date, day_count: int) -> None:
    ticks = range(0, day_count, -(-day_count // 6))
    texts = [str(first_day + timedelta(days=tick)) for tick in ticks]
    axes.set_xticks(ticks, texts, rotation=30, ha="right", rotation_mode="anchor")
