# The ranking of the final clustering, external partitions and the grid's methods.


rule replicate:
    """Repeat the final clustering with another seed, and score it."""
    input:
        plan.clustering.list_final_counts,
        weighted=plan.clustering.weighted_path,
        source=paths.SOURCE,
        analyzer=plan.clustering.bind_final_tokenizer(paths.ANALYZER),
        count_index=plan.clustering.bind_final_tokenizer(paths.COUNT_INDEX),
        terms=plan.clustering.bind_final_tokenizer(paths.COUNT_TERMS),
        documents=plan.clustering.bind_final_tokenizer(paths.COUNT_DOCUMENTS),
        embeddings=plan.embedding.list_final_embeddings,
        guides=plan.categories.list_guides,
        batches=plan.ranking.list_batches,
        projections=plan.ranking.list_projections,
    output:
        scores=paths.REPLICATE_SCORES,
    log:
        get_log_path(paths.REPLICATE_SCORES),
    resources:
        mem_mb=estimate_memory(
            15, "weighted", "embeddings", "batches", "projections", per_document=120
        ),
        runtime=estimate_runtime(60),
    params:
        params=plan.ranking.build_replicate_params,
        code=track_script("replicate"),
    run:
        run_script(wildcards, input, output, params, log)


rule partition:
    """Score an external clustering."""
    input:
        documents=plan.clustering.bind_final_tokenizer(paths.COUNT_DOCUMENTS),
    output:
        scores=paths.PARTITION_SCORES,
    log:
        get_log_path(paths.PARTITION_SCORES),
    # A mistake in the file shows before the long jobs start.
    priority: 3
    resources:
        mem_mb=estimate_memory(50),
        runtime=estimate_runtime(5),
    params:
        params=plan.ranking.build_partition_params,
        code=track_script("partition"),
    run:
        run_script(wildcards, input, output, params, log)


rule rank:
    """Write the ranking, its tests, the tables for a paper and the findings."""
    input:
        grid=paths.GRID_STUDY,
        overviews=plan.expand_models(paths.OVERVIEW),
        scores=plan.ranking.list_scores(),
    output:
        ranking=report(paths.RANKING, caption="../report/ranking.rst", category="Tables"),
        ranking_markdown=paths.RANKING_MARKDOWN,
        ranking_latex=paths.RANKING_LATEX,
        replicates=paths.REPLICATES,
        pairs=paths.RANKING_PAIRS,
        nmi_markdown=paths.NMI_MARKDOWN,
        nmi_latex=paths.NMI_LATEX,
        findings=paths.FINDINGS,
        study=paths.STUDY,
    log:
        get_log_path(paths.RANKING),
    priority: 1
    localrule: True
    resources:
        mem_mb=estimate_memory(50),
        runtime=estimate_runtime(60),
    params:
        params=plan.build_rank_params(),
        code=track_script("rank"),
    run:
        run_script(wildcards, input, output, params, log)
