# Soft clusters: PCA and ICA axes as topics.


rule topic_matrix:
    """Build the item-by-entity matrix, with unit rows."""
    input:
        plan.topics.list_final_counts,
        source=paths.SOURCE,
        count_index=plan.topics.bind_final_tokenizer(paths.COUNT_INDEX),
        terms=plan.topics.bind_final_tokenizer(paths.COUNT_TERMS),
        embeddings=plan.embedding.list_topic_embeddings,
    output:
        matrix=paths.TOPIC_MATRIX,
    log:
        get_log_path(paths.TOPIC_MATRIX),
    resources:
        mem_mb=estimate_memory(40),
        runtime=estimate_runtime(1),
    params:
        has_row_items=plan.topics.has_row_items,
        code=track_script("topic_matrix"),
    run:
        run_script(wildcards, input, output, params, log)


rule topic_svd:
    """Compute the uncentered SVD that both methods share."""
    input:
        matrix=paths.TOPIC_MATRIX,
    output:
        basis=paths.TOPIC_SVD,
    log:
        get_log_path(paths.TOPIC_SVD),
    resources:
        mem_mb=estimate_memory(150),
        runtime=estimate_runtime(20),
    params:
        params=plan.topics.build_svd_params,
        code=track_script("topic_svd"),
    run:
        run_script(wildcards, input, output, params, log)


rule topic_axes:
    """Fit one method's axes, and write their memberships and evidence."""
    input:
        matrix=paths.TOPIC_MATRIX,
        svd=paths.TOPIC_SVD,
        terms=plan.topics.bind_final_tokenizer(paths.COUNT_TERMS),
        documents=plan.topics.bind_final_tokenizer(paths.COUNT_DOCUMENTS),
    output:
        axes=report(
            paths.AXES,
            caption="../report/axes.rst",
            category="Topics",
            labels={"collection": "{collection}", "method": "{topic_method}", "axes": "{axes}"},
        ),
        evidence=paths.EVIDENCE,
        memberships=paths.MEMBERSHIPS,
        document_memberships=paths.DOCUMENT_MEMBERSHIPS,
        view=paths.TOPIC_VIEW,
    log:
        get_log_path(paths.AXES),
    resources:
        mem_mb=estimate_memory(150),
        runtime=estimate_runtime(60),
    params:
        params=plan.topics.build_axes_params,
        code=track_script("topic_axes"),
    run:
        run_script(wildcards, input, output, params, log)


rule topic_items:
    """List the top clusters of the items in `topics.items`."""
    input:
        memberships=paths.MEMBERSHIPS,
    output:
        clusters=paths.ITEM_CLUSTERS,
    log:
        get_log_path(paths.ITEM_CLUSTERS),
    localrule: True
    resources:
        mem_mb=estimate_memory(10),
        runtime=estimate_runtime(1),
    params:
        item_names=lambda wildcards: plan.settings.topics.items,
        code=track_script("topic_items"),
    run:
        run_script(wildcards, input, output, params, log)


rule topic_match:
    """Match PCA axes to ICA axes."""
    input:
        ica=paths.TOPIC_VIEW.replace("{topic_method}", "ica"),
        pca=paths.TOPIC_VIEW.replace("{topic_method}", "pca"),
    output:
        matched_axes=paths.MATCHED_AXES,
    log:
        get_log_path(paths.MATCHED_AXES),
    localrule: True
    resources:
        mem_mb=estimate_memory(10),
        runtime=estimate_runtime(1),
    params:
        code=track_script("topic_match"),
    run:
        run_script(wildcards, input, output, params, log)
