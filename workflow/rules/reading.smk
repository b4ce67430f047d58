# Raw documents to a collection.


rule read_shard:
    """Read one shard of a large input."""
    input:
        RECORDS_MARKER,
    output:
        texts=paths.TEXTS,
    log:
        get_log_path(paths.TEXTS),
    priority: 3
    resources:
        mem_mb=estimate_memory(8, plan.reading.estimate_buffer_size),
        runtime=estimate_runtime(2, plan.reading.estimate_shard_size),
    params:
        params=plan.reading.build_shard_params,
        code=track_script("read_shard"),
    run:
        run_script(wildcards, input, output, params, log)


rule read:
    """Read the documents, which the fingerprint in `params` tracks, or merge their shards."""
    input:
        RECORDS_MARKER,
        texts=plan.reading.list_text_shards,
    output:
        source=paths.SOURCE,
    log:
        get_log_path(paths.SOURCE),
    wildcard_constraints:
        collection=match_collections(lambda entry: not entry.parent),
    priority: 3
    resources:
        mem_mb=estimate_memory(8, plan.reading.estimate_unsharded_size, per_document=150),
        runtime=estimate_runtime(0.2, plan.reading.estimate_input_size),
    params:
        params=plan.reading.build_read_params,
        code=track_script("read"),
    run:
        run_script(wildcards, input, output, params, log)


rule gather:
    """Select the documents of some clusters of another collection."""
    input:
        parent=lambda wildcards: plan.reading.get_parent_path(wildcards, paths.SOURCE),
        assignments=lambda wildcards: plan.reading.get_parent_path(wildcards, paths.ASSIGNMENTS),
    output:
        source=paths.SOURCE,
    log:
        get_log_path(paths.SOURCE),
    wildcard_constraints:
        collection=match_collections(lambda entry: entry.parent),
    resources:
        mem_mb=estimate_memory(6, "parent", "assignments"),
        runtime=estimate_runtime(0.5),
    params:
        params=lambda wildcards: plan.reading.get_collection(wildcards).parent,
        code=track_script("gather"),
    run:
        run_script(wildcards, input, output, params, log)


rule preview:
    """Print a preview of the input, so that a parsing mistake is noticed early."""
    input:
        source=paths.SOURCE,
    output:
        preview=paths.PREVIEW,
    log:
        get_log_path(paths.PREVIEW),
    priority: 3
    localrule: True
    resources:
        mem_mb=estimate_memory(0),
        runtime=estimate_runtime(0),
    params:
        include_text=plan.settings.quote_documents,
        code=track_script("preview"),
    run:
        run_script(wildcards, input, output, params, log)


rule carry:
    """Read the columns that are copied into the assignments."""
    input:
        RECORDS_MARKER,
    output:
        passthrough=paths.PASSTHROUGH_COLUMNS,
    log:
        get_log_path(paths.PASSTHROUGH_COLUMNS),
    # A mistyped column stops the run before the model is replaced.
    priority: 3
    resources:
        mem_mb=estimate_memory(8, plan.reading.estimate_buffer_size),
        runtime=estimate_runtime(2, plan.reading.estimate_shard_size),
    params:
        params=plan.reading.build_carry_params,
        code=track_script("carry"),
    run:
        run_script(wildcards, input, output, params, log)
