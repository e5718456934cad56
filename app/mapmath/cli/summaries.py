"""A job's result in a few lines, on stdout."""

from __future__ import annotations

import json
from collections.abc import Iterator
from typing import Any

from mapmath.cli.terminal import printable
from mapmath.errors import counted, for_command

_CLUSTERS, _FEATURES, _NAMES = 12, 4, 12  # the most that are shown
_FEW_ROWS = 30
_GAPS = 0.05  # the least change in the share of missing values that is shown

Summary = dict[str, Any]


def _listed(names: list[str]) -> str:
    more = f" and {len(names) - _NAMES:,} more" if len(names) > _NAMES else ""
    return ", ".join(printable(name) or '""' for name in names[:_NAMES]) + more


def _short(name: str) -> str:
    return printable(name if len(name) <= 14 else name[:13] + "…")


def _columns(summary: Summary) -> list[str]:
    left_out = [
        f"{it['column'] or 'the unnamed column'} ({it['reason']})" for it in summary["left_out"]
    ]
    lines = [f"Columns used: {_listed(summary['features'])}"]
    return lines + ([f"Left out: {_listed(left_out)}"] if left_out else [])


def _table(rows: list[list[str]]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  " + "  ".join(map(str.rjust, row, widths)) for row in rows]


def _telling(summary: Summary, clusters: list[int]) -> Iterator[tuple[str, list[str]]]:
    """The most telling features, in the input's order, with those clusters' centres in them."""
    from mapmath.report.findings import one_hot_centers, percent, telling_columns

    centers = summary["centers"]
    for at in sorted(telling_columns(summary, centers)[:_FEATURES]):
        name = summary["features"][at]
        heading = _short(name) if summary["named"] else f"column {name}"
        if name in summary["categories"]:
            values, shares = summary["categories"][name], one_hot_centers(summary, centers)[name]
            yield (
                heading,
                [
                    (_short(values[it.argmax()]) or "missing") + percent(summary, " {}", it.max())
                    for it in shares[clusters]
                ],
            )
        else:
            yield heading, [f"{value + 0:.6g}" for value in centers[clusters, at]]


def _clusters(summary: Summary) -> list[str]:
    sizes, total = summary["sizes"], summary["rows"]
    shown = sorted(sorted(range(len(sizes)), key=lambda i: -sizes[i])[:_CLUSTERS])
    table = [["cluster", "rows", "share"]]
    table += [[str(i), f"{sizes[i]:,}", f"{sizes[i] / total:.1%}"] for i in shown]
    if summary.get("drift"):
        trained = summary["model"]
        table[0].append("in training")
        for row, i in zip(table[1:], shown, strict=True):
            row.append(f"{trained['sizes'][i] / trained['rows']:.1%}")
    elif summary["kind"] == "kmeans" and not summary["vector"]:
        for heading, fields in _telling(summary, shown):
            for row, field in zip(table, [heading, *fields], strict=True):
                row.append(field)
        table = [[*row, "…"] for row in table] if len(summary["features"]) > _FEATURES else table
    rest = len(sizes) - len(shown)
    return [
        "",
        *_table(table),
        *([f"  and {counted(rest, 'smaller cluster')}"] if rest else []),
        "",
    ]


def _ending(summary: Summary, output: str, verbose: bool) -> list[str]:
    bad, lines = summary["counters"]["bad_rows"], []
    kinds = "preamble", "comment", "empty"
    passed = {what: summary["counters"].get(f"{what}_lines") for what in kinds}
    if passed_over := [counted(count, f"{what} line") for what, count in passed.items() if count]:
        lines.append(f"Passed over {' and '.join(passed_over)}")
    if bad:
        lines.append(f"Skipped {counted(bad, 'unreadable row')}; see {printable(output)}/_rejected")
    if verbose:
        lines += [f"{key}: {json.dumps(summary[key])}" for key in ("counters", "seconds")]
    tops = dict.fromkeys(
        "part-*" if name.startswith("part-") else name.partition("part-")[0]
        for name in summary["files"]
    )
    return [*lines, f"Wrote {printable(output)}: {', '.join(top for top in tops if top[0] != '_')}"]


def kmeans(summary: Summary, output: str, verbose: bool) -> list[str]:
    from mapmath.report.findings import advice

    iterations = counted(summary["iterations"], "iteration")
    course = f"Converged after {iterations}."
    if not summary["converged"]:
        course = f"Stopped at --max-iter after {iterations}: not converged."
    found = f"{counted(summary['k'], 'cluster')} in {counted(summary['rows'], 'row')}"
    lines = [f"{found}, inertia {summary['inertia']:.8g}. {course}"]
    if scores := summary["scores"]:
        best, ks = max(it["silhouette"] for it in scores), f"{scores[0]['k']}..{scores[-1]['k']}"
        lines.append(f"k = {summary['k']} has the best silhouette of {ks}: {best:.3f}")
    lines += [*_columns(summary), *_filled(summary), *_clusters(summary)]
    lines += [printable(for_command(it)) for it in advice(summary, summary["centers"])]
    return [*lines, *_ending(summary, output, verbose)]


def _gaps(summary: Summary) -> list[str]:
    gaps = {
        it["name"]: summary["rows"] - it["rows"] for it in summary["profile"] or [] if "rows" in it
    }
    return [f"{count:,} in {name}" for name, count in gaps.items() if count]


def _filled(summary: Summary) -> list[str]:
    if not (listed := _gaps(summary)):
        return []
    error = (
        f", to within {summary['median_error']:.1%} of the rows" if summary["median_error"] else ""
    )
    return [f"Filled with the {summary['missing']}{error}: {_listed(listed)}"]


def _change(feature: Summary) -> str:
    if "unseen" in feature:
        return "another mix of values"
    changes = []
    if "means" in feature:
        changes.append("mean {1:.6g}, against {0:.6g} in training".format(*feature["means"]))
    if feature["shift"] is not None:
        changes[0] += f" ({feature['shift']:+.2f} standard deviations)"
    before, now = feature["missing"]
    if abs(now - before) > _GAPS or not changes:
        changes.append(f"missing in {now:.1%} of the rows, against {before:.1%}")
    return "; ".join(changes)


def _drift(summary: Summary) -> list[str]:
    drift, lines = summary["drift"], []
    moved = sorted(
        (it for it in drift["features"] if it["drifted"]), key=lambda it: -abs(it["shift"] or 0)
    )
    lines += [f"Drift in {printable(it['name'])}: {_change(it)}" for it in moved[:_FEATURES]]
    lines += (
        [f"Drift in {counted(len(moved) - _FEATURES, 'more feature')}"] if moved[_FEATURES:] else []
    )
    if clusters := drift["drifted_clusters"]:
        changes = [f"{at} ({100 * drift['share_change'][at]:+.1f} points)" for at in clusters]
        lines.append(f"Drift in the share of cluster {_listed(changes)}")
    unseen = [f"{it['unseen']:,} in {it['name']}" for it in drift["features"] if it.get("unseen")]
    verdict = (
        "No drift."
        if drift["features"]
        else "No drift in the shares; the features were not compared."
    )
    if summary["rows"] < _FEW_ROWS:
        verdict += " So few rows would show only a large one."
    return (lines or [verdict]) + (
        [f"Values not seen in training: {_listed(unseen)}"] if unseen else []
    )


def predict(summary: Summary, output: str, verbose: bool) -> list[str]:
    rows, inertia, trained = summary["rows"], summary["inertia"], summary["model"]
    headline = f"{counted(rows, 'row')} in {counted(summary['k'], 'cluster')}, inertia "
    headline += f"{inertia:.8g}: {inertia / rows:.4g} a row"
    verdict = ["The model has no figures from its training, so drift is not measured."]
    if summary["drift"]:
        headline += f", against {trained['inertia'] / trained['rows']:.4g} in training"
        verdict = _drift(summary)
    return [
        f"{headline}.",
        *_columns(summary),
        *([f"Filled as in training: {_listed(gaps)}"] if (gaps := _gaps(summary)) else []),
        *_clusters(summary),
        *verdict,
        *_ending(summary, output, verbose),
    ]


def plan(summary: Summary) -> list[str]:
    from mapmath.matmul.explain import plan_lines

    return plan_lines(summary["plan"], summary["format"])


def matmul(summary: Summary, output: str, verbose: bool) -> list[str]:
    it = summary["plan"]
    shapes = "{:,} × {:,} times {:,} × {:,} is {:,} × {:,}".format(
        *it["left"]["shape"], *it["right"]["shape"], *it["shape"]
    )
    nonzeros = counted(summary["nonzeros"], "non-zero")
    lines = [f"{shapes}: {nonzeros}, {summary['dtype']}, by {it['strategy']}."]
    lines += map(printable, summary["notes"])
    for side, columns in summary["columns"].items():
        worth_it = columns["named"] or columns["left_out"]
        lines += [f"{side.upper()}: {line}" for line in _columns(columns) if worth_it]
    return [*lines, *(plan(summary) if verbose else []), *_ending(summary, output, verbose)]


def _compared(table: Summary, prefix: str = "") -> list[str]:
    key = "the row's number" if table["key"] is None else _listed([table["key"]])
    lines = _columns(table) if table["text"] is None else [f"Text: {_listed([table['text']])}"]
    lines.append(f"Key: {key}")
    if table["empty_rows"]:
        what = "only zeros" if table["text"] is None else "no text"
        lines.append(f"Nothing to compare in {counted(table['empty_rows'], 'row')}: {what}")
    return [prefix + line for line in lines]


def _exactness(summary: Summary) -> str:
    if not (probing := summary["probing"]):
        return "The search was exact."
    return (
        f"Recall {summary['recall']:.3f} on {probing['sample_rows']:,} held-out rows, probing "
        f"{probing['probes']:,} of {probing['clusters']:,} clusters."
    )


def nearest(summary: Summary, output: str, verbose: bool) -> list[str]:
    found = f"{counted(summary['pairs'], 'neighbour')} for {counted(summary['rows'], 'row')}"
    lines = [f"{found}, by {summary['metric']}. {_exactness(summary)}"]
    if lonely := summary["rows_without_neighbors"]:
        lines.append(f"No neighbour for {counted(lonely, 'row')}")
    lines += _compared(summary)
    if other := summary["other"]:
        lines += _compared(other, "OTHER: ")
        if bad := other["counters"]["bad_rows"]:
            lines.append(f"OTHER: Skipped {counted(bad, 'unreadable row')}")
    return [*lines, *_ending(summary, output, verbose)]


def dedup(summary: Summary, output: str, verbose: bool) -> list[str]:
    rows, count = summary["rows"], summary["duplicates"]
    found = f"{counted(count, 'duplicate')} in {counted(rows, 'row')} ({count / rows:.1%})"
    lines = [f"{found}, by {summary['metric']} at {summary['threshold']:g}. {_exactness(summary)}"]
    if count and (stricter := summary["stricter"]):
        shown = stricter[:: -(len(stricter) // 4 or 1)][:4][::-1]
        lines.append(
            "Stricter: " + ", ".join("{duplicates:,} at {threshold:g}".format(**it) for it in shown)
        )
    return [*lines, *_compared(summary), *_ending(summary, output, verbose)]
