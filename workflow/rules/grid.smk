# The grid: weighting, SVD, projections, EM per seed, and the best likelihood of each cell.


rule weigh:
    """Prune and weight the counts of the recipe's sample."""
    input:
        plan.grid.list_recipe_counts,
        source=paths.SOURCE,
        analyzer=plan.grid.bind_recipe_tokenizer(paths.ANALYZER),
        count_index=plan.grid.bind_recipe_tokenizer(paths.COUNT_INDEX),
        embeddings=plan.embedding.list_recipe_embeddings,
    output:
        weighted=paths.WEIGHTED,
        rows=paths.CLUSTERED_ROWS,
    log:
        get_log_path(paths.WEIGHTED),
    priority: 1
    resources:
        mem_mb=estimate_memory(8, plan.grid.estimate_recipe_size, per_document=60),
        runtime=estimate_runtime(1),
    params:
        params=lambda wildcards: plan.grid.get_recipe(wildcards).weighting,
        code=track_script("weigh"),
    run:
        run_script(wildcards, input, output, params, log)


rule svd:
    """Compute one SVD for every method and every smaller dims."""
    input:
        weighted=paths.WEIGHTED,
    output:
        basis=paths.SVD,
    log:
        get_log_path(paths.SVD),
    priority: 1
    resources:
        mem_mb=estimate_memory(40),
        runtime=estimate_runtime(5),
    params:
        params=plan.grid.build_svd_params,
        code=track_script("svd"),
    run:
        run_script(wildcards, input, output, params, log)


rule project:
    """Project the documents with one method."""
    input:
        weighted=paths.WEIGHTED,
        svd=plan.grid.list_svd,
        source=paths.SOURCE,
        embeddings=plan.embedding.list_recipe_embeddings,
        documents=plan.grid.bind_recipe_tokenizer(paths.COUNT_DOCUMENTS),
    output:
        projection=paths.PROJECTION,
        result=paths.PROJECTION_RESULT,
    log:
        get_log_path(paths.PROJECTION),
    resources:
        mem_mb=estimate_memory(20, "weighted", "svd", "embeddings"),
        runtime=estimate_runtime(15),
    params:
        params=plan.grid.build_projection_params,
        code=track_script("project"),
    run:
        run_script(wildcards, input, output, params, log)


rule em:
    """Run EM for a batch of seeds."""
    input:
        projection=cache_signature(lambda wildcards: plan.grid.get_projection_path(wildcards)),
        trials=cache_signature(lambda wildcards: plan.grid.list_em_trials(wildcards)),
    output:
        batch=paths.EM_BATCH,
    log:
        get_log_path(paths.EM_BATCH),
    resources:
        mem_mb=estimate_memory(12),
        runtime=estimate_runtime(60),
    params:
        params=cache_signature(lambda wildcards: plan.grid.build_em_params(wildcards)),
        code=track_script("em"),
    run:
        run_script(wildcards, input, output, params, log)


rule best:
    """Select and score each cell's run with the highest likelihood."""
    input:
        batches=plan.grid.list_batches,
        rows=paths.CLUSTERED_ROWS,
        documents=plan.grid.bind_recipe_tokenizer(paths.COUNT_DOCUMENTS),
    output:
        cells=paths.CELLS,
        runs=paths.RUNS,
        solutions=paths.SOLUTIONS,
    log:
        get_log_path(paths.CELLS),
    resources:
        mem_mb=estimate_memory(15, "batches", per_document=60),
        runtime=estimate_runtime(5),
    params:
        collection="{collection}",
        recipe="{recipe}",
        code=track_script("best"),
    run:
        run_script(wildcards, input, output, params, log)


rule contents:
    """Write the confusion matrices and frequent terms."""
    input:
        plan.grid.list_recipe_counts,
        batches=plan.grid.list_batches,
        cells=paths.CELLS,
        rows=paths.CLUSTERED_ROWS,
        count_index=plan.grid.bind_recipe_tokenizer(paths.COUNT_INDEX),
        terms=plan.grid.bind_recipe_tokenizer(paths.COUNT_TERMS),
        documents=plan.grid.bind_recipe_tokenizer(paths.COUNT_DOCUMENTS),
    output:
        confusion=paths.CONFUSION,
        frequent_terms=paths.FREQUENT_TERMS,
        paper_tables=paths.PAPER_TABLES,
    log:
        get_log_path(paths.CONFUSION),
    resources:
        mem_mb=estimate_memory(8, "batches", plan.grid.estimate_recipe_size, per_document=60),
        runtime=estimate_runtime(2),
    params:
        code=track_script("contents"),
    run:
        run_script(wildcards, input, output, params, log)


rule tabulate:
    """Summarize and compare the grid's cells."""
    input:
        RECORDS_MARKER,
        cells=plan.expand_recipes(paths.CELLS),
    output:
        nmi=report(paths.NMI, caption="../report/nmi.rst", category="Tables"),
        comparisons=report(
            paths.COMPARISONS, caption="../report/comparisons.rst", category="Tables"
        ),
        trends=paths.TRENDS,
        grid=paths.GRID_STUDY,
    log:
        get_log_path(paths.NMI),
    localrule: True
    resources:
        mem_mb=estimate_memory(50),
        runtime=estimate_runtime(60),
    params:
        code=track_script("tabulate"),
    run:
        run_script(wildcards, input, output, params, log)
