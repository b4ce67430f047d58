"""Rendering of report.html, a self-contained page that works offline."""

import base64
import hashlib
from urllib.parse import urlencode

import yaml
from jinja2 import Environment, FileSystemLoader, StrictUndefined

from docprism.common.arrays import Record
from docprism.report import diagnostics, redaction
from docprism.report.charts import specs
from docprism.report.html import bundle, captions
from docprism.report.html.cluster_view import build_cluster_view
from docprism.report.html.comparison_view import build_comparison_view
from docprism.report.run_results import RunResults
from docprism.report.tables.ranking_tables import build_ranking_tables


def render_page(run: RunResults, chart_library: str, from_estimator: bool = False) -> str:
    """Return the HTML report of `run`, with the script `chart_library` inlined.

    If `from_estimator`, its instructions refer to the Python API instead of the command line.
    """
    environment = Environment(
        loader=FileSystemLoader(bundle.ASSET_DIRECTORY),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "ensure_ascii": False}
    environment.filters |= {
        "format_count": diagnostics.format_count,
        "format_number": "{:,}".format,
        "format_percent": lambda value: "<0.1%" if 0 < value < 0.0005 else f"{value:.1%}",
        "build_url": lambda name, **state: "#" + urlencode({"collection": name, **state}),
    }
    scripts = [chart_library, bundle.bundle_scripts()]
    provenance = run.build_redacted_provenance()
    return environment.get_template("report.html").render(
        collections=[_build_collection_view(run, name) for name in run.read_summaries],
        findings=run.study["findings"],
        include_text=run.params.quote_documents,
        provenance=yaml.safe_dump(provenance, sort_keys=False, allow_unicode=True),
        from_estimator=from_estimator,
        min_stability=diagnostics.MIN_STABILITY,
        theme=specs.THEME,
        style=bundle.bundle_styles(),
        scripts=scripts,
        script_hashes=" ".join(map(_hash_script, scripts)),
        licenses=bundle.read_asset("vendor/LICENCES.txt"),
    )


def _hash_script(script: str) -> str:
    """Return the hash source that allows `script` in a Content Security Policy."""
    return f"'sha256-{base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()}'"


def _build_collection_view(run: RunResults, name: str) -> Record:
    """Return the template context of the collection `name`, redacted if the config requires it."""
    overview, parents = run.overviews.get(name), run.params.parents
    clustering = None
    if overview and overview["clusters"]:
        rows = run.report_rows[name]
        total_bytes = sum(table.nbytes + 1 for table in run.report_rows.values())
        size_fraction = (rows.nbytes + 1) / total_bytes
        if not run.params.quote_documents:
            overview, rows = redaction.redact_collection(overview, rows)
        clustering = build_cluster_view(name, overview, rows, size_fraction)
    topic_views = run.get_topic_views(name)
    if not run.params.quote_documents:
        topic_views = list(map(redaction.redact_topics, topic_views))
    return {
        "name": name,
        "read_summary": run.read_summaries[name],
        "document_counts": diagnostics.format_document_counts(run.read_summaries[name]),
        "warnings": diagnostics.list_warnings(run, name),
        "notes": [
            *diagnostics.list_method_notes(run, name),
            *diagnostics.list_document_notes(run, name),
            *diagnostics.list_fit_notes(run, name),
        ],
        "parent": parents[name],
        "children": {
            child: parent
            for child, parent in parents.items()
            if parent and parent.collection == name
        },
        "clustering": clustering,
        "infeasible_reason": overview and overview["reason"],
        "ranking_tables": build_ranking_tables(run.get_ranking(name)),
        "ranking_notes": run.get_ranking_notes(name),
        "comparison": build_comparison_view(run, name) if run.is_study(name) else None,
        "topics": [
            _build_topic_section([view for view in topic_views if len(view["axes"]) == axis_count])
            for axis_count in dict.fromkeys(len(view["axes"]) for view in topic_views)
        ],
    }


def _build_topic_section(views: list[Record]) -> Record:
    """Return the matched axes of equally sized topic `views`, and the last view's memberships."""
    primary = views[-1]
    axes = primary["axes"]
    if len(views) == 2:
        rows = [[axes[index], views[0]["axes"][match]] for index, match, _ in primary["matches"]]
    else:
        rows = [[axis] for axis in axes]
    labels = [[axis["label"], ", ".join(item for item, _ in axis["negative"][:3])] for axis in axes]
    methods = [view["method"].upper() for view in reversed(views)]
    return {
        "methods": methods,
        "summary": captions.describe_coherence(methods[: len(rows[0])], rows),
        "rows": rows,
        "item_count": primary["items"],
        "data": {"lookup": list(primary["lookup"].items()), "labels": labels},
        "example": axes[0]["positive"][0][0],
        "scatter_plots": [specs.build_topic_scatter_plot(view) for view in views],
    }
