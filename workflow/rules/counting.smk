# Term counts, for each tokenizer in use.


rule learn:
    """Fit the analyzer (languages, bigrams and boilerplate) on a sample."""
    input:
        source=paths.SOURCE,
    output:
        analyzer=paths.ANALYZER,
    log:
        get_log_path(paths.ANALYZER),
    priority: 2
    resources:
        mem_mb=estimate_memory(0, per_document=60),
        runtime=estimate_runtime(0.1),
    params:
        params=plan.reading.build_analyzer_params,
        code=track_script("learn"),
    run:
        run_script(wildcards, input, output, params, log)


rule count_shard:
    """Count the terms of a chunk of documents."""
    input:
        source=paths.SOURCE,
        analyzer=paths.ANALYZER,
    output:
        shard=paths.SHARD_COUNTS,
    log:
        get_log_path(paths.SHARD_COUNTS),
    priority: 1
    resources:
        mem_mb=estimate_memory(8, plan.reading.estimate_chunk_size),
        runtime=estimate_runtime(2, plan.reading.estimate_chunk_size),
    params:
        params=plan.reading.build_count_params,
        code=track_script("count_shard"),
    run:
        run_script(wildcards, input, output, params, log)


rule count:
    """Merge the shards' vocabularies."""
    input:
        source=paths.SOURCE,
        shards=lambda wildcards: plan.reading.list_count_shards(wildcards, wildcards.tokens),
    output:
        count_index=paths.COUNT_INDEX,
        terms=paths.COUNT_TERMS,
        documents=paths.COUNT_DOCUMENTS,
    log:
        get_log_path(paths.COUNT_INDEX),
    priority: 1
    resources:
        mem_mb=estimate_memory(8, plan.reading.estimate_matrix_size, per_document=80),
        runtime=estimate_runtime(0.5),
    params:
        code=track_script("count"),
    run:
        run_script(wildcards, input, output, params, log)


rule publish:
    """Publish the final clustering's counts, and the summary of read and skipped inputs."""
    input:
        plan.clustering.list_final_counts,
        source=paths.SOURCE,
        analyzer=plan.clustering.bind_final_tokenizer(paths.ANALYZER),
        count_index=plan.clustering.bind_final_tokenizer(paths.COUNT_INDEX),
        count_terms=plan.clustering.bind_final_tokenizer(paths.COUNT_TERMS),
        count_documents=plan.clustering.bind_final_tokenizer(paths.COUNT_DOCUMENTS),
    output:
        tf=paths.TF,
        terms=paths.TERMS,
        documents=paths.DOCUMENTS,
        reading=paths.READING,
        skipped=paths.LEFT_OUT,
    log:
        get_log_path(paths.TF),
    resources:
        mem_mb=estimate_memory(8, plan.reading.estimate_matrix_size, per_document=100),
        runtime=estimate_runtime(0.5),
    params:
        code=track_script("publish"),
    run:
        run_script(wildcards, input, output, params, log)
