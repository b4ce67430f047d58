# conda env create --file envs/environment.yaml
# Python comes from conda-forge and the rest from pip, at the pinned versions, so that
# results equal those of `make setup`.
name: docprism
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.11
  - pip
  - pip:
      - --constraint requirements.txt
      - ..[slurm]
