"""A report in words: its findings, warnings and methods, and its text for a terminal.

Every finding is read from the report's own tables, so that no sentence can contradict them. Names
come from users, and stay text.
"""

import re
import textwrap
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined, select_autoescape

from simadapt import __version__
from simadapt.checks import some_of
from simadapt.files import to_csv
from simadapt.report import diagnostics, scores
from simadapt.report.missing_facet import ALL_FACETS
from simadapt.report.result import Report, weights_with_subjects
from simadapt.studies.facets import Facet

COLUMNS, NAMED = "your columns", "named descriptors"  # every other source is a network
WIDTH, SHOWN_ROWS, NAMED_FACETS = 100, 12, 4
MINOR = 10  # the percentage of influence below which the summary names no further facet
PEOPLE_DIFFER, GROUPS_DIFFER = 0.01, 0.05  # p-values; only the second test is exact
HELD, PARTLY_HELD = 0.8, 0.4  # how well the facets' values predict the direction that they miss


def source_of(facet: Facet) -> str:
    """Where a facet comes from: COLUMNS, NAMED or a network's name."""
    if facet.origin is None:
        return COLUMNS
    return NAMED if facet.origin.extractor == "named" else Path(facet.origin.extractor).name


def findings(report: Report) -> list[str]:
    """The summary's paragraphs: which facets people went by, how well those predict, and so on."""
    parts = (_used, _predicted, _sources, _missing, _people)
    return list(filter(None, (" ".join(part(report)) for part in parts)))


def _used(report: Report) -> list[str]:
    study, models = report.study, report.models
    if not study.facets:
        advice = " To see which features explain the answers, add --features named."
        has_files = len(study.media.columns) or "text" in study.items
        return ["The items have no features, so there are no weights." + advice * bool(has_files)]
    if models.empty:
        return ["Nothing was scored on held-out judgments, so these weights are untested."]
    if not models.low[scores.LEARNED] > report.chance:
        return ["There is no clear sign that people went by any of these facets."]
    if len(study.facets) == 1:
        return [f"The answers follow the study's only facet, {study.facet_names[0]}."]
    listed: list[str] = []
    unsure = []
    for name, rows in folded_rows(facet_rows(report))[:NAMED_FACETS]:
        if (share := rows.influence.sum()) < MINOR and listed:
            break
        unit = "%" if listed else "% of the influence on the answers"
        listed.append(f"{name} ({share:.0f}{unit})")
        # Any one of a network's layers can stand in for another, so it is judged as a whole.
        if (rows.low <= 0).all() and not report.sources.get("low", {}).get(name, 0) > 0:
            unsure.append(name)
    sentences = [f"People went mostly by {_and(listed)}."]
    if unsure:
        over = f"Over other {report.intervals_over}"
        sentences.append(f"{over}, the weight of {_and(unsure)} is not clearly above 0.")
    return sentences


def _predicted(report: Report) -> list[str]:
    models, new = report.models, report.new_items
    if models.empty:
        return []
    model = scores.LEARNED if report.study.facets else scores.EMBEDDING
    subject = "The weighted facets predict" if report.study.facets else "An embedding predicts"
    where = f"of held-out {report.trials.kind.scored} on these items"
    sentences = [f"{subject} {_percent(report, models, model, where)}."]
    clear = models.low[model] > report.chance
    if clear and len(report.study.facets) > 1:
        equal, gain_high = models.loc[scores.UNIFORM, ["percent", "gain_high"]]
        if not gain_high < models.gain[model]:
            sentences.append(f"That is not clearly better than equal weights ({equal:.1f}%).")
    if len(new):
        sentences.append(f"On new items the facets predict {_percent(report, new, model)}.")
    # People's own weights can pass a ceiling that holds for a common model.
    best = models.filter(scores.MODELS, axis=0).percent.max()
    if scores.ESTIMATE in models.index:
        ceiling = f"about {models.percent[scores.ESTIMATE]:.1f}%"
    elif scores.UPPER in models.index and clear and best < models.percent[scores.UPPER]:
        ceiling = f"at most {models.percent[scores.UPPER]:.1f}%"
    else:
        return sentences
    return [*sentences, f"People disagree, so one model for everyone can reach {ceiling}."]


def _sources(report: Report) -> list[str]:
    if report.source_pairs.empty:
        return []
    best, percent = report.sources.index[0], report.sources.alone.iloc[0]
    sentences = [f"The best source by itself is {best}, at {percent:.1f}%."]
    for row in report.source_pairs.query("first == @best").itertuples():
        lead = _points(row.difference, row.low, row.high)
        verdict = "is clear" if row.low > 0 else "may be chance"
        sentences.append(f"Its lead over {row.second}, {lead}, {verdict}.")
    return sentences


def _missing(report: Report) -> list[str]:
    models, new = report.models, report.new_items
    if not report.study.facets or models.empty:
        return []
    ahead, sentences = models.index[models.gain_low > 0], []
    if len(report.missing_direction):
        sentences = _direction(report)
    elif len(report.misplaced):
        sentences = ["The facets' distance misses something, but no single direction shows what."]
    elif models.gain_low.get(scores.LOWER, 0) > max(0, models.gain.get(scores.MINKOWSKI, 0)):
        sentences = [
            f"People predict each other {_gain(models, scores.LOWER)} better than the facets do, "
            "but this study does not show what is missing."
        ]
    elif report.loss_saved and ahead.isin(scores.PLACING).any():
        sentences = ["No facet is clearly missing, once other explanations are allowed for."]
    elif report.loss_saved:
        sentences = ["Nothing was found missing, though more judgments could change that."]
    if scores.MINKOWSKI in ahead:
        gain = _gain(models, scores.MINKOWSKI)
        sentences.append(f"Combining the facets in another way than a sum gains {gain}.")
    if scores.COMBINED in ahead or (len(new) and new.gain_low.get(scores.COMBINED, 0) > 0):
        gains = [
            f"{_gain(table, scores.COMBINED)} on {items} items"
            for items, table in (("these", models), ("new", new))
            if scores.COMBINED in table.index
        ]
        sentences.append(f"An embedding that learns a place for each item gains {_and(gains)}.")
    return sentences


def _direction(report: Report) -> list[str]:
    ids, fits = report.missing_direction.index, report.predictability
    verdict, test = "A feature is missing.", "The facets' own values do not clearly predict it."
    if fits.max() > max(PARTLY_HELD, 3 / np.sqrt(len(ids))):  # with few items, luck gives as much
        holder = next(iter(fits.index[(fits >= HELD) & (fits.index != ALL_FACETS)]), fits.index[0])
        test = f"The values of {holder} predict it for hidden items, at r = {fits[holder]:.2f}."
        verdict = "Something is partly missing from the features, and partly underweighted."
        if fits[holder] >= HELD:
            verdict = "The features hold something that their distance underweights."
    ends, gain = min(3, len(ids) // 2), _gain(report.models, scores.EXTENDED)
    evidence = f"gains {gain}"
    if not report.models.gain_low[scores.EXTENDED] > 0:
        evidence = f"lowers the held-out log loss, but its gain in accuracy is uncertain: {gain}"
    return [
        verdict,
        f"A direction that sets {_and(ids[:ends])} against {_and(ids[::-1][:ends])} {evidence}.",
        test,
    ]


def _people(report: Report) -> list[str]:
    sentences, models, groups = [], report.models, report.groups
    scored = scores.PERSONAL in models.index
    helps = scored and models.gain_low[scores.PERSONAL] > 0
    if helps:
        gain = _gain(models, scores.PERSONAL)
        sentences.append(f"People differ: weights for each person gain {gain} over common ones.")
    elif scored and report.people_p < PEOPLE_DIFFER:
        sentences.append(
            f"People's weights differ ({_p_value(report.people_p)}), but too little to be of clear "
            f"use: weights for each person gain {_gain(models, scores.PERSONAL)}."
        )
    if len(groups) and groups.p.notna().any():
        found = [
            f"{facet} (from {rows.weight.min():.2f} to {rows.weight.max():.2f}, {_p_value(p)})"
            for facet, rows in groups.groupby("facet", sort=False)
            if (p := rows.p.iloc[0]) < GROUPS_DIFFER
        ]
        verdict = f"differ in the weight of {_and(found)}" if found else "do not clearly differ"
        sentences.append(f"The groups {verdict}.")
    return sentences


def on_derived(origin: str) -> list[str]:
    """The warning on triplets that repeat each other, with what was done about it."""
    done = {
        diagnostics.MATRIX: "whole pairs of items were held out",
        diagnostics.LABELS: "no embedding was scored on these items",
    }
    if not origin:
        return []
    return [
        f"The answers are too consistent to be separate judgments: they look like triplets made "
        f"from {origin}, which repeat each other, so that even random ones seem predictable. "
        f"Therefore {done[origin]}, and intervals are over items. If you have ratings, give those: "
        "a table of item1,item2,dissimilarity, or `matrix` under [judgments]."
    ]


def on_twins(report: Report) -> list[str]:
    """A network's layers are always alike, and the report treats them as one."""
    layers = facet_rows(report).query("is_layer").index if len(report.twins) else []
    pairs = [
        f"{a!r} and {b!r} (correlation {r:.2f})"
        for a, b, r in report.twins.to_numpy()
        if a not in layers or b not in layers
    ]
    return [
        f"Some facets are too alike to be told apart: {'; '.join(pairs[:NAMED_FACETS])}. Either "
        "can take the other's weight, so a weight near 0 does not show that it is unused."
    ] * bool(pairs)


def on_position(found: str, allowed_for: bool) -> str:
    done = "The weights allow for that." if allowed_for else "Only `logistic` allows for that."
    return f"People prefer a position: {found}. {done}"


def on_overlap(repeats: np.ndarray) -> str:
    if not repeats.any():
        return "The test set repeats no training judgment."
    return (
        f"{repeats.sum():,} of the test set's {len(repeats):,} judgments ask a question of the "
        "training data, and were not scored, since they may be copies. If other people gave them, "
        "give both files a `subject` column."
    )


def on_subjects(checks: pd.DataFrame, own_weights: bool) -> list[str]:
    """`own_weights` says whether each subject's weights were scored."""
    caveat = "" if own_weights else " They may only have an unusual taste."
    return [
        f"Subjects flagged as answering {'in ' * (flag == 'one position')}{flag}: "
        f"{some_of(rows.index.tolist())}. Their answers are included in every result.{caveat}"
        for flag, rows in checks[checks.flag != ""].groupby("flag")
    ]


def on_fewer_folds(what: str, folds: int, total: int) -> list[str]:
    return [f"{what} were scored on {folds} of the {total} folds, for size."] * (folds < total)


def methods(report: Report) -> str:
    """A paragraph on this study and its analysis, and its references."""
    judged = len(np.unique(report.trials.positions))
    paragraphs = render("methods.txt.jinja", report, judged=judged).split("\n\n")
    return "\n\n".join(filter(None, (" ".join(words.split()) for words in paragraphs)))


def report_text(report: Report) -> str:
    """The report for a terminal: the findings first, then warnings and the main tables."""
    text = re.sub(r"\n{3,}", "\n\n", render("report.txt.jinja", report)).strip()
    return re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]", " ", text)  # a name cannot steer the terminal


def weights_csv(report: Report) -> str:
    """facet, weight, low, high, and a column of weights for each subject."""
    return to_csv(weights_with_subjects(report))


def facet_rows(report: Report) -> pd.DataFrame:
    """All that is known about each facet, the most influential first."""
    table = report.importance.join(report.weights.set_index("facet"))
    table = table.reindex(columns=table.columns.union(["alone", "lost", "lost_low", "lost_high"]))
    return table.assign(is_layer=~table.source.isin([COLUMNS, NAMED]))


def folded_rows(facets: pd.DataFrame) -> list[tuple[str, pd.DataFrame]]:
    """`facet_rows` by name, the most influential first. A network is one entry, with its layers."""
    names = facets.source.where(facets.is_layer, facets.index.astype(str))
    return sorted(facets.groupby(names, sort=False), key=lambda entry: -entry[1].influence.sum())


def telling_models(models: pd.DataFrame) -> pd.DataFrame:
    """Without the further models that do not differ clearly from the facets' weighted sum."""
    further = models.filter([scores.PERSONAL, scores.MINKOWSKI, scores.EXTENDED], axis=0)
    return models.drop(further.index[~(further.gain_low > 0)])


def render(template: str, report: Report, **more: Any) -> str:
    """Fill one of this folder's templates. In HTML, everything is escaped."""
    templates = Environment(
        loader=PackageLoader("simadapt.report", "."),
        autoescape=select_autoescape(["html.jinja"]),
        undefined=StrictUndefined,
        trim_blocks=True,
    )
    templates.filters |= {"number": number, "wrap": _wrap, "plain": _plain, "listed": _and}
    helpers = {helper.__name__: helper for helper in (facet_rows, folded_rows, telling_models)}
    return templates.get_template(template).render(
        report=report, study=report.study, version=__version__, names=scores, **helpers, **more
    )


def number(value: Any, decimals: int = 1) -> str:
    """A count is shown whole, and an unknown value not at all."""
    if isinstance(value, float):
        return "" if np.isnan(value) else f"{value:z,.{decimals}f}"
    return f"{value:,}" if isinstance(value, int | np.integer) else str(value)


def _wrap(text: str, indent: str = "") -> str:
    return textwrap.fill(text, WIDTH, initial_indent=indent, subsequent_indent=indent + "  ")


def _plain(table: pd.DataFrame, decimals: int = 1) -> str:
    """The first rows of a table, indented, with its index as the first column."""
    shown = table.dropna(axis=1, how="all").head(SHOWN_ROWS).rename_axis(None)
    with pd.option_context("display.unicode.east_asian_width", True):
        lines = shown.to_string(float_format=lambda x: number(x, decimals), na_rep="")
    more = f"\nand {len(table) - SHOWN_ROWS:,} more" * (len(table) > SHOWN_ROWS)
    return textwrap.indent(lines + more, "  ")


def _percent(report: Report, table: pd.DataFrame, model: str, of_what: str = "") -> str:
    """A model's accuracy. With `of_what` it is the summary's first, and explains itself."""
    percent, low, high = table.loc[model, ["percent", "low", "high"]]
    words = f"{percent:.1f}% ({low:.1f} to {high:.1f})"
    if of_what:
        words = f"{percent:.1f}% {of_what} (95% interval {low:.1f} to {high:.1f})"
    if not low > report.chance:
        return f"{words}, which is not clearly more than a guess at {report.chance:.1f}%"
    return f"{words}, where a guess gets {report.chance:.1f}%" if of_what else words


def _gain(table: pd.DataFrame, model: str) -> str:
    return _points(*table.loc[model, ["gain", "gain_low", "gain_high"]])


def _points(value: float, low: float, high: float) -> str:
    return f"{value:z.1f} points ({low:z.1f} to {high:z.1f})"


def _p_value(p: float) -> str:
    return "p < 0.001" if p < 0.001 else f"p = {p:.3f}"


def _and(names: Any) -> str:
    *first, last = map(str, names)
    return f"{', '.join(first)} and {last}" if first else last
