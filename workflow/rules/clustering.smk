# The final clustering of each collection: the selection of k, and the model.


rule sample:
    """Select the sample of documents that names and subclusters are computed from."""
    input:
        plan.clustering.list_final_counts,
        source=paths.SOURCE,
        count_index=plan.clustering.bind_final_tokenizer(paths.COUNT_INDEX),
        terms=plan.clustering.bind_final_tokenizer(paths.COUNT_TERMS),
        embeddings=plan.embedding.list_final_embeddings,
    output:
        sample=paths.SAMPLE,
    log:
        get_log_path(paths.SAMPLE),
    resources:
        mem_mb=estimate_memory(8, plan.clustering.estimate_sample_size, per_document=80),
        runtime=estimate_runtime(0.2),
    params:
        code=track_script("sample"),
    run:
        run_script(wildcards, input, output, params, log)


rule training:
    """Build the search features, and assign the documents to any categories of the user's."""
    input:
        weighted=plan.clustering.weighted_path,
        svd=plan.clustering.svd_path,
        source=paths.SOURCE,
        analyzer=plan.clustering.bind_final_tokenizer(paths.ANALYZER),
        embeddings=plan.embedding.list_final_embeddings,
        guides=plan.categories.list_guides,
    output:
        training=paths.TRAINING,
    log:
        get_log_path(paths.TRAINING),
    priority: 1
    resources:
        mem_mb=estimate_memory(6, "weighted", "svd", "embeddings", per_document=20),
        runtime=estimate_runtime(2),
    params:
        params=plan.clustering.build_training_params,
        code=track_script("training"),
    run:
        run_script(wildcards, input, output, params, log)


rule candidate:
    """Fit and score some values of k, without labels."""
    input:
        training=paths.TRAINING,
        batches=plan.clustering.list_batches,
    output:
        trials=paths.TRIALS,
    log:
        get_log_path(paths.TRIALS),
    priority: 1
    resources:
        mem_mb=estimate_memory(15),
        runtime=estimate_runtime(10),
    params:
        params=plan.clustering.build_candidate_params,
        code=track_script("candidate"),
    run:
        run_script(wildcards, input, output, params, log)


rule chain:
    """Run a chunk of the annealing chains at the selected k."""
    input:
        training=paths.TRAINING,
        trials=plan.grid.list_trials,
    output:
        chains=paths.CHAINS,
    log:
        get_log_path(paths.CHAINS),
    priority: 1
    resources:
        mem_mb=estimate_memory(15),
        runtime=estimate_runtime(10),
    params:
        params=plan.clustering.build_chain_params,
        code=track_script("chain"),
    run:
        run_script(wildcards, input, output, params, log)


rule model:
    """Build the model of the best candidate, with names and a hierarchy."""
    input:
        training=paths.TRAINING,
        trials=plan.grid.list_trials,
        chains=plan.clustering.list_chains,
        projections=plan.clustering.list_projections,
        sample=paths.SAMPLE,
        source=paths.SOURCE,
        analyzer=plan.clustering.bind_final_tokenizer(paths.ANALYZER),
        terms=plan.clustering.bind_final_tokenizer(paths.COUNT_TERMS),
        encoder=plan.embedding.list_encoder_files,
        embeddings=plan.embedding.list_final_embeddings,
    output:
        model=paths.UNEDITED_MODEL,
        fit=paths.FIT_METADATA,
    log:
        get_log_path(paths.UNEDITED_MODEL),
    wildcard_constraints:
        collection=match_collections(lambda entry: not plan.clustering.has_stored_model(entry.name)),
    priority: 1
    resources:
        mem_mb=estimate_memory(6, "training", "sample", "chains", "projections", per_document=60),
        runtime=estimate_runtime(2),
    params:
        params=plan.clustering.build_model_params,
        code=track_script("model"),
    run:
        run_script(wildcards, input, output, params, log)


rule adopt:
    """Load a stored model instead of fitting one."""
    input:
        sample=paths.SAMPLE,
    output:
        model=paths.UNEDITED_MODEL,
        fit=paths.FIT_METADATA,
    log:
        get_log_path(paths.UNEDITED_MODEL),
    wildcard_constraints:
        collection=match_collections(lambda entry: plan.clustering.has_stored_model(entry.name)),
    resources:
        mem_mb=estimate_memory(10),
        runtime=estimate_runtime(1),
    params:
        params=plan.clustering.build_pretrained_params,
        code=track_script("adopt"),
    run:
        run_script(wildcards, input, output, params, log)


rule edit:
    """Apply the user's edits, if there are any, and keep the replaced model in the history."""
    input:
        unedited_model=paths.UNEDITED_MODEL,
        fit=paths.FIT_METADATA,
        sample=paths.SAMPLE,
        source=paths.SOURCE,
        encoder=plan.embedding.list_encoder_files,
    output:
        receipt=paths.RECEIPT,
    log:
        get_log_path(paths.RECEIPT),
    priority: 1
    localrule: True
    resources:
        mem_mb=estimate_memory(6, "unedited_model", "sample", per_document=60),
        runtime=estimate_runtime(2),
    params:
        edits=lambda wildcards: plan.refit.edits[wildcards.collection],
        code=track_script("edit"),
    run:
        refit = wildcards.collection in plan.refit.refitted
        run_script(wildcards, input, output, params, log, refit=refit)


rule publish_model:
    """Copy the checkpoint's model. Outputs are deleted first, so `edit` does all that can fail."""
    input:
        receipt=paths.RECEIPT,
    output:
        model=paths.MODEL,
    log:
        get_log_path(paths.MODEL),
    priority: 1
    localrule: True
    resources:
        mem_mb=estimate_memory(0),
        runtime=estimate_runtime(0),
    params:
        code=track_script("publish_model"),
    run:
        run_script(wildcards, input, output, params, log)
