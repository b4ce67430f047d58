# A config to copy: snakemake --cores all --configfile my.yaml. README.md explains every key.
# With no collection given, demo.yaml is run.
#
# collections:
#   tickets:
#     path: tickets.csv
#     text: [subject, body]
#     carry: [date]
recipes: [recommended]
clusters: auto
