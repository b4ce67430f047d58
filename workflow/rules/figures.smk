# The papers' figures.


rule figures:
    """Render the papers' figures as PNG and PDF."""
    input:
        grid=paths.GRID_STUDY,
        rankings=plan.ranking.list_plotted_rankings(),
        views=plan.expand_topics(paths.TOPIC_VIEW),
    output:
        # Not a directory(): Snakemake would delete it whole, with any file that the user saved there.
        index=report(paths.FIGURE_INDEX, caption="../report/figures.rst", category="Figures"),
    log:
        get_log_path(paths.FIGURES),
    localrule: True
    resources:
        mem_mb=estimate_memory(20),
        runtime=estimate_runtime(10),
    params:
        code=track_script("figures"),
    run:
        run_script(wildcards, input, output, params, log)
