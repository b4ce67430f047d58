# The user's categories and examples, which guide the search.


rule read_examples:
    """Read the column that gives some documents a category."""
    input:
        RECORDS_MARKER,
    output:
        passthrough=paths.EXAMPLE_COLUMN,
    log:
        get_log_path(paths.EXAMPLE_COLUMN),
    priority: 3
    resources:
        mem_mb=estimate_memory(8, plan.reading.estimate_buffer_size),
        runtime=estimate_runtime(2, plan.reading.estimate_shard_size),
    params:
        params=plan.categories.build_example_params,
        code=track_script("carry"),
    run:
        run_script(wildcards, input, output, params, log)


rule codebook:
    """Read the user's categories, and check the examples against them."""
    input:
        source=paths.SOURCE,
        examples=plan.categories.list_example_shards,
    output:
        codebook=paths.CODEBOOK,
    log:
        get_log_path(paths.CODEBOOK),
    # A mistyped name stops the run before the documents are embedded.
    priority: 3
    resources:
        mem_mb=estimate_memory(4, "examples", per_document=80),
        runtime=estimate_runtime(0.2),
    params:
        params=plan.categories.build_codebook_params,
        code=track_script("codebook"),
    run:
        run_script(wildcards, input, output, params, log)


rule guide:
    """Compute the features of the categories' names and examples."""
    input:
        plan.clustering.list_final_counts,
        codebook=paths.CODEBOOK,
        weighted=plan.clustering.weighted_path,
        source=paths.SOURCE,
        analyzer=plan.clustering.bind_final_tokenizer(paths.ANALYZER),
        count_index=plan.clustering.bind_final_tokenizer(paths.COUNT_INDEX),
        terms=plan.clustering.bind_final_tokenizer(paths.COUNT_TERMS),
        encoder=plan.embedding.list_encoder_files,
        embeddings=plan.embedding.list_final_embeddings,
    output:
        guide=paths.CATEGORY_GUIDE,
    log:
        get_log_path(paths.CATEGORY_GUIDE),
    priority: 1
    resources:
        mem_mb=estimate_memory(6, "weighted", "embeddings", per_document=20),
        runtime=estimate_runtime(10),
    params:
        params=plan.categories.final_recipe.weighting,
        code=track_script("guide"),
    run:
        run_script(wildcards, input, output, params, log)
