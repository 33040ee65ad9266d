"""A summary as a sentence and two tables, in a notebook or as text."""

import math
from html import escape
from typing import Any

from ._core import printable

Summary = dict[str, Any]
Rows = list[list[str]]

_MOST_ROWS = 40


def summary_html(summary: Summary) -> str:
    page = f"<p><strong>{escape(_headline(summary))}</strong></p>"
    for header, *rows in _tables(summary):
        page += f"<table><thead>{_html_row(header, 'th')}</thead><tbody>"
        page += "".join(_html_row(row, "td") for row in rows) + "</tbody></table>"
    page += "".join(f"<p>{escape(remark)}</p>" for remark in _remarks(summary))
    for name, found in summary["candidates"].items():
        if decisions := found.get("decisions"):
            lines = ("{step}: {choice} ({reason})".format(**decision) for decision in decisions)
            steps = "".join(f"<li>{escape(line)}</li>" for line in lines)
            page += f"<details><summary>Decisions for {escape(name)}</summary>"
            page += f"<ol>{steps}</ol></details>"
    items = "".join(f"<li>{escape(warning['message'])}</li>" for warning in summary["warnings"])
    return f"<div>{page}<ul>{items}</ul></div>"


def summary_text(summary: Summary) -> str:
    lines = [_headline(summary)]
    for rows in _tables(summary):
        first, *others = (max(map(len, column)) for column in zip(*rows, strict=True))
        lines.append("")
        lines += [
            "  ".join([row[0].ljust(first), *map(str.rjust, row[1:], others)]) for row in rows
        ]
    lines += _remarks(summary)
    lines += [f"warning: {warning['message']}" for warning in summary["warnings"]]
    return printable("\n".join(lines))


def _html_row(cells: list[str], tag: str) -> str:
    return "<tr>" + "".join(f"<{tag}>{escape(cell)}</{tag}>" for cell in cells) + "</tr>"


def _headline(summary: Summary) -> str:
    verdict = (
        "The result passed its checks." if summary["reliable"] else "The result is UNRELIABLE."
    )
    if len(summary["candidates"]) == 1:
        return verdict
    if summary["selected"] is None:
        favoured = summary.get("favoured")
        return f"Approximate figures favour {favoured}. {verdict}" if favoured else verdict
    if tied := summary.get("tied_with"):
        return f"The errors cannot separate {summary['selected']} from {', '.join(tied)}. {verdict}"
    return f"{summary['selected']} has the highest posterior belief. {verdict}"


def _remarks(summary: Summary) -> list[str]:
    candidates = summary["candidates"]
    remarks = []
    if fitted := [name for name, found in candidates.items() if found.get("approximate_posterior")]:
        remarks.append(f"The posterior is an unchecked approximation under {', '.join(fitted)}.")
    if share := max(found.get("unsearched") or 0 for found in candidates.values()):
        percent = float(f"{100 * share:.1g}")
        remarks.append(f"Modes that the search missed may draw on {percent:g}% of a prior.")
    return remarks


def _evidence(found: Summary) -> str | None:
    if found.get("log_evidence") is not None:
        return _estimate(found["log_evidence"], found.get("log_evidence_se"))
    approximate = found.get("approximate_log_evidence")
    return None if approximate is None else f"about {approximate:.1f}"


def _posterior_title(summary: Summary) -> str:
    if len(summary["candidates"]) == 1:
        return "posterior"
    if summary["selected"] is not None:
        return "averaged posterior"
    return f"posterior under {summary['favoured']}" if summary.get("favoured") else "posterior"


def _tables(summary: Summary) -> list[Rows]:
    beliefs = [["candidate", "prior belief", "posterior belief", "log evidence"]]
    optima = [["optimum", "candidate", "value"]]
    for name, found in summary["candidates"].items():
        belief = _estimate(found.get("posterior_belief"), found.get("posterior_belief_se"))
        beliefs.append([name, _number(found.get("prior_belief")), belief, _evidence(found) or "–"])
        for parameter, best in (found.get("optimum") or {}).items():
            optima.append([parameter, name, _estimate(best["value"], best["se"])])
    if not any(map(_evidence, summary["candidates"].values())):
        del beliefs[1:]
    scores = [["leave-one-out", "elpd ± se", "numerical error"]]
    for name, found in summary["candidates"].items():
        if loo := found.get("loo"):
            scores.append([name, _estimate(loo["elpd"], loo["se"]), _number(loo["mcse"])])
    posterior = [[_posterior_title(summary), "mean", "sd", "5%", "50%", "95%"]]
    for name, found in (summary.get("posterior") or {}).items():
        figures = [found.get(key) for key in ("mean", "sd", "q05", "q50", "q95")]
        posterior.append([name, *(_number(figure, found.get("sd")) for figure in figures)])
    return [_shortened(rows) for rows in (beliefs, scores, optima, posterior) if len(rows) > 1]


def _shortened(rows: Rows) -> Rows:
    if len(rows) <= _MOST_ROWS:
        return rows
    return [*rows[:_MOST_ROWS], [f"and {len(rows) - _MOST_ROWS} more", *[""] * (len(rows[0]) - 1)]]


def _estimate(value: float | None, error: float | None) -> str:
    if value is None or error is None:
        return _number(value)
    return f"{_number(value, error)} ± {error:.2g}"


def _number(value: float | None, spread: float | None = None) -> str:
    """With enough digits to show two of `spread`."""
    if value is None:
        return "–"
    extra = math.log10(abs(value)) - math.log10(spread) if value and spread else 2
    return f"{value:.{min(max(math.ceil(extra) + 2, 3), 12)}g}"
