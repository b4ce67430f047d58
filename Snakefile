from snakemake.utils import min_version

min_version("9.27")


include: "workflow/rules/common.smk"


rule all:
    input:
        plan.list_targets(),
        plan.list_text_shards,


for stage in sorted(installation.WORKFLOW_DIRECTORY.glob("workflow/rules/[!.]*.smk")):
    if stage.name != "common.smk":

        include: f"workflow/rules/{stage.name}"


session.restore_default_target()


onstart:
    session.prepare_local_run()


onsuccess:
    session.print_summary()


onerror:
    session.print_failures()
