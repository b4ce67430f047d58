# The report and the closing summary.


rule chart_library:
    """Bundle the plotting library while other jobs run."""
    input:
        RECORDS_MARKER,
    output:
        library=paths.CHART_LIBRARY,
    log:
        get_log_path(paths.CHART_LIBRARY),
    localrule: True
    resources:
        mem_mb=estimate_memory(0),
        runtime=estimate_runtime(0),
    params:
        code=track_script("chart_library"),
    run:
        run_script(wildcards, input, output, params, log)


rule report_page:
    """Write the report, and the run's provenance and summary."""
    input:
        study=paths.STUDY,
        library=paths.CHART_LIBRARY,
        readings=plan.expand_collections(paths.READING),
        overviews=plan.expand_models(paths.OVERVIEW),
        report_rows=plan.expand_models(paths.REPORT_ROWS),
        runs=plan.expand_recipes(paths.RUNS),
        views=plan.expand_topics(paths.TOPIC_VIEW),
    output:
        page=report(paths.REPORT, caption="../report/report.rst", category="Report"),
        final_scores=paths.ANSWERS,
        provenance=results_directory.PROVENANCE,
        summary=paths.SUMMARY,
        configs=plan.expand_models(paths.RUN_CONFIG),
    log:
        get_log_path(paths.REPORT),
    localrule: True
    resources:
        mem_mb=estimate_memory(20),
        runtime=estimate_runtime(5),
    params:
        params=plan.build_report_params(),
        code=track_script("report"),
    run:
        run_script(wildcards, input, output, params, log)
