# Document embeddings.


rule encoder:
    """Fetch the encoder, on the machine that has the network."""
    input:
        analyzer=plan.clustering.bind_final_tokenizer(paths.ANALYZER),
    output:
        encoder=paths.ENCODER,
    log:
        get_log_path(paths.ENCODER),
    priority: 2
    localrule: True
    resources:
        mem_mb=estimate_memory(0),
        runtime=estimate_runtime(0),
    params:
        params=plan.embedding.build_encoder_params,
        code=track_script("fetch_encoder"),
    run:
        run_script(wildcards, input, output, params, log)


rule choose_texts:
    """Select the documents within the embedding budget, and clean them for the encoder."""
    input:
        source=paths.SOURCE,
        analyzer=plan.clustering.bind_final_tokenizer(paths.ANALYZER),
    output:
        encoder_input=paths.ENCODER_INPUT,
    log:
        get_log_path(paths.ENCODER_INPUT),
    priority: 2
    resources:
        mem_mb=estimate_memory(8, plan.embedding.estimate_selection_size, per_document=80),
        runtime=estimate_runtime(0.2),
    params:
        params=plan.embedding.build_selection_params,
        code=track_script("choose_texts"),
    run:
        run_script(wildcards, input, output, params, log)


rule embed:
    """Embed a chunk of the selected documents."""
    input:
        encoder_input=paths.ENCODER_INPUT,
        encoder=paths.ENCODER,
    output:
        embeddings=paths.EMBEDDINGS,
    log:
        get_log_path(paths.EMBEDDINGS),
    resources:
        mem_mb=estimate_memory(10),
        runtime=estimate_runtime(120),
    params:
        params=plan.embedding.build_embed_params,
        code=track_script("embed"),
    run:
        run_script(wildcards, input, output, params, log)


rule own_vectors:
    """Load the user's vectors instead of an encoder's embeddings."""
    input:
        source=paths.SOURCE,
    output:
        embeddings=paths.USER_EMBEDDINGS,
    log:
        get_log_path(paths.USER_EMBEDDINGS),
    resources:
        mem_mb=estimate_memory(40),
        runtime=estimate_runtime(1),
    params:
        params=plan.embedding.build_user_vector_params,
        code=track_script("own_vectors"),
    run:
        run_script(wildcards, input, output, params, log)


rule search_index:
    """Record which embeddings `docprism search` reads."""
    input:
        embeddings=plan.embedding.list_final_embeddings,
        encoder=plan.embedding.list_encoder_files,
    output:
        search_index=paths.SEARCH_INDEX,
    log:
        get_log_path(paths.SEARCH_INDEX),
    localrule: True
    resources:
        mem_mb=estimate_memory(0),
        runtime=estimate_runtime(0),
    params:
        code=track_script("search_index"),
    run:
        run_script(wildcards, input, output, params, log)
