# The assignments of all documents, and the descriptions of the clusters.


rule predict:
    """Predict the clusters of a chunk of documents."""
    input:
        plan.clustering.list_chunk_counts,
        model=paths.MODEL,
        source=paths.SOURCE,
        count_index=plan.clustering.bind_final_tokenizer(paths.COUNT_INDEX),
        embeddings=plan.embedding.list_final_embeddings,
    output:
        prediction=paths.PREDICTION,
    log:
        get_log_path(paths.PREDICTION),
    priority: 1
    resources:
        mem_mb=estimate_memory(4, "model", plan.clustering.estimate_matrix_size),
        runtime=estimate_runtime(0.2),
    params:
        chunk=parse_chunk,
        code=track_script("predict"),
    run:
        run_script(wildcards, input, output, params, log)


rule assign:
    """Write every document's assignment, and with passages its mentions."""
    input:
        model=paths.MODEL,
        predictions=plan.clustering.list_predictions,
        source=paths.SOURCE,
        passthrough=plan.reading.list_passthrough_shards,
    output:
        assignments=paths.ASSIGNMENTS,
        assignments_csv=paths.ASSIGNMENTS_CSV,
        memberships=paths.MENTIONS,
        memberships_csv=paths.MENTIONS_CSV,
        passages=paths.PASSAGES,
        passages_csv=paths.PASSAGES_CSV,
    log:
        get_log_path(paths.ASSIGNMENTS),
    resources:
        mem_mb=estimate_memory(4, "model"),
        runtime=estimate_runtime(1),
    params:
        code=track_script("assign"),
    run:
        run_script(wildcards, input, output, params, log)


rule describe:
    """Describe the clusters, and break them down by the passthrough columns."""
    input:
        model=paths.MODEL,
        fit=paths.FIT_METADATA,
        sample=paths.SAMPLE,
        predictions=plan.clustering.list_predictions,
        source=paths.SOURCE,
        documents=plan.clustering.bind_final_tokenizer(paths.COUNT_DOCUMENTS),
        passthrough=plan.reading.list_passthrough_shards,
    output:
        overview=paths.OVERVIEW,
        report_rows=paths.REPORT_ROWS,
        clusters=report(
            paths.CLUSTERS,
            caption="../report/clusters.rst",
            category="Clusters",
            labels={"collection": "{collection}"},
        ),
        categories=paths.CATEGORIES,
        review=paths.REVIEW,
        subclusters=paths.SUBCLUSTERS,
        k_curve=paths.K_CURVE,
        trends=paths.CLUSTER_TRENDS,
        means=paths.MEANS,
        segments=paths.SEGMENTS,
        drivers=paths.DRIVERS,
        growth=paths.GROWTH,
        changes=paths.CHANGES,
        themes=paths.THEMES,
        near_duplicates=paths.NEAR_DUPLICATES,
    log:
        get_log_path(paths.OVERVIEW),
    priority: 1
    resources:
        mem_mb=estimate_memory(6, "model", "sample", "passthrough", per_document=150),
        runtime=estimate_runtime(2),
    params:
        params=plan.clustering.build_describe_params,
        edits=lambda wildcards: plan.refit.edits[wildcards.collection],
        code=track_script("describe"),
    run:
        run_script(wildcards, input, output, params, log)


rule workbook:
    """Write the collection's Excel workbook."""
    input:
        overview=paths.OVERVIEW,
        assignments=paths.ASSIGNMENTS,
        memberships=paths.MENTIONS,
        source=paths.SOURCE,
    output:
        workbook=paths.WORKBOOK,
    log:
        get_log_path(paths.WORKBOOK),
    priority: 1  # the slowest of the last jobs
    resources:
        mem_mb=estimate_memory(2, plan.clustering.estimate_sample_size),
        runtime=estimate_runtime(2, plan.clustering.estimate_sample_size),
    params:
        include_text=plan.settings.quote_documents,
        code=track_script("workbook"),
    run:
        run_script(wildcards, input, output, params, log)


rule pictures:
    """Render the map, trends, means, segments and changes as PNG and PDF."""
    input:
        overview=paths.OVERVIEW,
        report_rows=paths.REPORT_ROWS,
    output:
        index=paths.PICTURE_INDEX,
    log:
        get_log_path(paths.PICTURE_INDEX),
    localrule: True
    resources:
        mem_mb=estimate_memory(0),
        runtime=estimate_runtime(0),
    params:
        include_text=plan.settings.quote_documents,
        code=track_script("pictures"),
    run:
        run_script(wildcards, input, output, params, log)
